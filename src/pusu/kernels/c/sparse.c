/* Sums by class, and scores, of a CSR matrix that may be malformed. */
#include "totals.h"

#define RUN_LENGTH 256

/* Consecutive stored cells of one row: in place if they are of the usual types, else copied.
   A column is checked only as it is used, since a separate pass costs as much as the work. */
typedef struct {
    int64_t count;
    const int32_t *columns;
    const double *values, *stored_values;
    int32_t copied_columns[RUN_LENGTH];
    double copied_values[RUN_LENGTH];
} Run;

INLINE int is_sound(Sparse x, int64_t row) {
    return row >= 0 && row < x.rows && x.starts[row] >= 0 && x.starts[row] <= x.starts[row + 1] &&
           x.starts[row + 1] <= x.stored;
}

INLINE void load_run(Sparse x, int64_t start, int64_t stop, Run *restrict run) {
    int64_t count = run->count = MIN(RUN_LENGTH, stop - start);
    run->columns = run->copied_columns, run->values = run->copied_values;
    if (x.index_type == OF_INT32)
        run->columns = (const int32_t *)x.indices + start;
    else
        for (int64_t i = 0; i < count; i++) {
            int64_t column = ((const int64_t *)x.indices)[start + i];
            run->copied_columns[i] = (uint64_t)column <= INT32_MAX ? (int32_t)column : -1;
        }
#define COPY(T)                         \
    for (int64_t i = 0; i < count; i++) \
        run->copied_values[i] = (double)((const T *)x.values)[start + i]
    if (x.value_type == OF_FLOAT64)
        run->values = (const double *)x.values + start;
    else
        WITH_TYPE(x.value_type, COPY)
}

INLINE int is_outside(Sparse x, int32_t column) {
    return (uint64_t)(int64_t)column >= (uint64_t)x.columns;
}

INLINE double count_at(const Run *run, int64_t i, double threshold, int *met) {
    double value = run->values[i];
    if (RARELY(oddness(value) >> 63)) {
        *met |= flags_of(value);
        return as_count(value, threshold);
    }
    return threshold == threshold ? (double)(value > threshold) : value;
}

/* The rows of one class are scattered, so the processor cannot foresee the next. */
INLINE void prefetch_stored(Sparse x, int64_t row) {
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
                          double threshold, double *restrict sums) {
    Run run;
    int met = 0;
    for (int64_t at = 0; at < count; at++) {
        int64_t row = rows[at];
        if (!is_sound(x, row)) return MALFORMED;
        if (at + 8 < count && (uint64_t)rows[at + 8] < (uint64_t)x.rows)
            PREFETCH(x.starts + rows[at + 8]);
        if (at + 3 < count) prefetch_stored(x, rows[at + 3]);
        double share = weights ? weights[row] : 1.0;
        for (int64_t start = x.starts[row]; start < x.starts[row + 1]; start += RUN_LENGTH) {
            load_run(x, start, x.starts[row + 1], &run);
            for (int64_t i = 0; i < run.count; i++) {
                int32_t column = run.columns[i];
                if (RARELY(is_outside(x, column))) return MALFORMED;
                sums[column] += share * count_at(&run, i, threshold, &met);
            }
        }
    }
    return met;
}

/* How many cells early a column's slopes are fetched, and the matrix itself. */
#define SLOPES_AHEAD 40
#define CELLS_AHEAD 256

/* `start` is the run's place among the stored cells. Fetching looks past the end of its row. */
INLINE int add_run(Sparse x, const Run *run, int64_t start, const double *slope, int64_t classes,
                   const int width, double *scores) {
    Totals even = NO_TOTALS, odd = NO_TOTALS;
    const int32_t *columns = run->columns;
#define ADD_CELL(totals, i)                                  \
    if (RARELY(is_outside(x, columns[i]))) return MALFORMED; \
    add_to_totals(&totals, slope + columns[i] * classes, run->values[i], width)
    int64_t i = 0;
    for (; width <= NARROW && i + 1 < run->count; i += 2) {
        prefetch_at(run->stored_values, (i + CELLS_AHEAD) * 8);
        prefetch_at(columns, (i + CELLS_AHEAD) * 4);
        ADD_CELL(even, i);
        ADD_CELL(odd, i + 1);
    }
    int64_t index_size = x.index_type == OF_INT32 ? 4 : 8;
    for (; width > NARROW && i < MIN(run->count, x.stored - start - SLOPES_AHEAD); i++) {
        const char *index = (const char *)x.indices + (start + i + SLOPES_AHEAD) * index_size;
        int32_t coming; /* only a hint, so an index's first four bytes serve, unchecked */
        memcpy(&coming, index, sizeof coming);
        prefetch_at(run->stored_values, (i + CELLS_AHEAD) * 8);
        prefetch_at(index, CELLS_AHEAD * 4);
        for (int at = 0; at < width * 8; at += 64) prefetch_at(slope, coming * classes * 8 + at);
        ADD_CELL(even, i);
    }
    for (; i < run->count; i++) { ADD_CELL(even, i); }
    if (width <= NARROW) add_totals_to(&odd, scores, width);
    add_totals_to(&even, scores, width);
    return 0;
}

DISPATCHED int add_sparse(Sparse x, int64_t classes, const double *slope, double threshold,
                          double *scores) {
    Run run;
    int met = 0;
    for (int64_t row = 0; row < x.rows && !(met & MALFORMED); row++) {
        if (!is_sound(x, row)) return MALFORMED;
        /* The slopes push the scores out of the cache, and waiting for them stalls all fetching. */
        for (int64_t k = 0; k < classes; k += 8) prefetch_at(scores, ((row + 2) * classes + k) * 8);
        for (int64_t start = x.starts[row]; start < x.starts[row + 1]; start += RUN_LENGTH) {
            load_run(x, start, x.starts[row + 1], &run);
            run.stored_values = run.values;
            run.values = clean_counts(run.values, run.count, threshold, run.copied_values, &met);
#define ADD(first, width) \
    met |= add_run(x, &run, start, slope + first, classes, width, scores + row * classes + first)
            IN_BLOCKS(classes, ADD)
        }
    }
    return met & MALFORMED ? MALFORMED : met;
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
