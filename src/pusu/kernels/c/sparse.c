/* Sums by class, and scores, of a CSR matrix that may be malformed. */
#include "loops.h"

#define RUN_LENGTH 256

/* Consecutive stored cells of one row, checked and widened. */
typedef struct {
    int64_t count, columns[RUN_LENGTH];
    double values[RUN_LENGTH];
} Run;

INLINE int is_sound(Sparse x, int64_t row) {
    return row >= 0 && row < x.rows && x.starts[row] >= 0 && x.starts[row] <= x.starts[row + 1] &&
           x.starts[row + 1] <= x.stored;
}

INLINE int load_run(Sparse x, int64_t start, int64_t stop, double threshold, Run *restrict run) {
    int64_t count = run->count = MIN(RUN_LENGTH, stop - start), outside = 0;
#define COPY_COLUMNS(T)                                              \
    for (int64_t i = 0; i < count; i++) {                            \
        run->columns[i] = ((const T *)x.indices)[start + i];         \
        outside |= (uint64_t)run->columns[i] >= (uint64_t)x.columns; \
    }
    if (x.index_type == OF_INT32) {
        COPY_COLUMNS(int32_t)
    } else {
        COPY_COLUMNS(int64_t)
    }
    if (outside) return MALFORMED;
    if (x.value_type == OF_FLOAT64)
        return clean_counts((const double *)x.values + start, count, threshold, run->values);
#define COPY_VALUES(T) \
    for (int64_t i = 0; i < count; i++) run->values[i] = (double)((const T *)x.values)[start + i]
    WITH_TYPE(x.value_type, COPY_VALUES)
    return clean_counts(run->values, count, threshold, run->values);
}

/* The rows of one class are scattered, so the processor cannot foresee the next. */
INLINE void prefetch_row(Sparse x, int64_t row) {
    static const int64_t widths[] = {8, 4, 8, 4, 1};
    if (!is_sound(x, row)) return;
    int64_t stop = MIN(x.starts[row + 1], x.starts[row] + RUN_LENGTH);
    for (int64_t at = x.starts[row]; at < stop; at += 8) {
        PREFETCH((const char *)x.values + at * widths[x.value_type]);
        PREFETCH((const char *)x.indices + at * widths[x.index_type]);
    }
}

/* Sums the listed rows. Done class by class, the sums stay in the cache. */
DISPATCHED int sum_sparse(Sparse x, const int64_t *rows, int64_t count, const double *weights,
                          double threshold, double *sums) {
    Run run;
    int met = 0;
    for (int64_t at = 0; at < count; at++) {
        int64_t row = rows[at];
        if (!is_sound(x, row)) return MALFORMED;
        if (at + 2 < count) prefetch_row(x, rows[at + 2]);
        double share = weights ? weights[row] : 1.0;
        for (int64_t start = x.starts[row]; start < x.starts[row + 1]; start += RUN_LENGTH) {
            met |= load_run(x, start, x.starts[row + 1], threshold, &run);
            if (met & MALFORMED) return MALFORMED;
            for (int64_t i = 0; i < run.count; i++) sums[run.columns[i]] += share * run.values[i];
        }
    }
    return met;
}

INLINE void add_run(const Run *restrict run, const double *restrict slope, int64_t classes,
                    const int width, double *restrict scores) {
    double sums[WIDEST] = {0};
    for (int64_t i = 0; i < run->count; i++) {
        const double *restrict cell = slope + run->columns[i] * classes;
#pragma omp simd
        for (int k = 0; k < width; k++) sums[k] += run->values[i] * cell[k];
    }
    for (int k = 0; k < width; k++) scores[k] += sums[k];
}

DISPATCHED int add_sparse(Sparse x, int64_t classes, const double *slope, double threshold,
                          double *scores) {
    Run run;
    int met = 0;
    for (int64_t row = 0; row < x.rows; row++) {
        if (!is_sound(x, row)) return MALFORMED;
        for (int64_t start = x.starts[row]; start < x.starts[row + 1]; start += RUN_LENGTH) {
            met |= load_run(x, start, x.starts[row + 1], threshold, &run);
            if (met & MALFORMED) return MALFORMED;
#define ADD(first, width) \
    add_run(&run, slope + first, classes, width, scores + row * classes + first)
            IN_CLASS_BLOCKS(classes, ADD)
        }
    }
    return met;
}

/* Whether any cell is stored twice, without sorting the rows. */
int find_repeats(Sparse x, int *found) {
    int64_t *last_row = calloc((size_t)x.columns + 1, sizeof(int64_t));
    int met = last_row ? 0 : NO_MEMORY;
    for (int64_t row = 0; row < x.rows && !met; row++) {
        if (!is_sound(x, row)) met = MALFORMED;
        for (int64_t at = x.starts[row]; !met && at < x.starts[row + 1]; at++) {
            int64_t column = x.index_type == OF_INT32 ? ((const int32_t *)x.indices)[at]
                                                      : ((const int64_t *)x.indices)[at];
            if (column < 0 || column >= x.columns) {
                met = MALFORMED;
            } else {
                *found |= last_row[column] == row + 1;
                last_row[column] = row + 1;
            }
        }
    }
    free(last_row);
    return met;
}
