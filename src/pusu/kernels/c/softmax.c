/* The first and the last step of scoring: a baseline for each row, and softmax in place. */
#include "totals.h"

#define TILE_CELLS 1024
#define EIGHTH_OF_PI 0.39269908169872414

/* exp(x) for x <= 0 to within two units in the last place, in a form that vectorises.
   Results below 1e-307 are 0. */
INLINE double exp_of_negative(double x) {
    const double rounder = 6755399441055744.0; /* 1.5 * 2^52: adding it rounds to a whole number */
    double shifted = x * 1.4426950408889634 + rounder, halvings = shifted - rounder;
    double r = (x - halvings * 6.93147180369123816490e-01) - halvings * 1.90821492927058770002e-10;
    /* The even and odd powers are summed apart, so that neither sum waits for the other. */
    double square = r * r, even = 1.0 / 479001600, odd = 1.0 / 6227020800;
    even = even * square + 1.0 / 3628800, odd = odd * square + 1.0 / 39916800;
    even = even * square + 1.0 / 40320, odd = odd * square + 1.0 / 362880;
    even = even * square + 1.0 / 720, odd = odd * square + 1.0 / 5040;
    even = even * square + 1.0 / 24, odd = odd * square + 1.0 / 120;
    even = even * square + 1.0 / 2, odd = odd * square + 1.0 / 6;
    double series = 1.0 + ((odd * r + even) * square + r);
    uint64_t bits;
    double power;
    memcpy(&bits, &shifted, 8);
    bits = (bits + 1023) << 52;
    memcpy(&power, &bits, 8);
    return x < -707.0 ? 0.0 : series * power;
}

/* Runs a statement on each `score` of a tile's row `i`, in blocks whose constant widths unroll. */
#define EACH_SCORE(first, width, ...)                             \
    for (int64_t i = 0; i < rows; i++) {                          \
        double *score = scores + i * classes + first;             \
        for (int k = 0; k < width; k++, score++) { __VA_ARGS__; } \
    }

INLINE int64_t softmax_tile(double *restrict scores, int64_t rows, const int64_t classes) {
    double top[TILE_CELLS], total[TILE_CELLS];
    int64_t hopeless = 0;
    for (int64_t i = 0; i < rows; i++) top[i] = -INFINITY, total[i] = 0;
#define FIND_TOP(first, width) EACH_SCORE(first, width, top[i] = MAX(top[i], *score))
#define SUBTRACT(first, width) EACH_SCORE(first, width, *score -= top[i])
#define SUM(first, width) /* and meanwhile fetch the next tile */ \
    EACH_SCORE(first, width, total[i] += *score; if (k % 8 == 0) prefetch_at(score, 8 * TILE_CELLS))
#define DIVIDE(first, width) EACH_SCORE(first, width, *score *= total[i])
    IN_BLOCKS(classes, FIND_TOP)
    IN_BLOCKS(classes, SUBTRACT)
    for (int64_t i = 0; i < rows * classes; i++) scores[i] = exp_of_negative(scores[i]);
    IN_BLOCKS(classes, SUM)
    for (int64_t i = 0; i < rows; i++) hopeless += total[i] != total[i], total[i] = 1 / total[i];
    IN_BLOCKS(classes, DIVIDE)
    return hopeless;
}

DISPATCHED int64_t softmax(double *scores, int64_t rows, int64_t classes) {
    int64_t most = MAX(TILE_CELLS / classes, 1), hopeless = 0;
    for (int64_t start = 0; start < rows; start += most) {
        double *tile = scores + start * classes;
        int64_t height = MIN(most, rows - start);
        /* Two classes are the common case, and a constant lets the rows be vectorised. */
        hopeless += classes == 2 ? softmax_tile(tile, height, 2)
                                 : softmax_tile(tile, height, classes);
    }
    return hopeless;
}

/* Sets each row to `values`, or adds them to it. NumPy's broadcasting is slow on short rows. */
DISPATCHED void spread_row(const double *restrict values, int add, double *restrict scores,
                           int64_t rows, int64_t classes) {
#define SPREAD(first, width)                                       \
    if (add) EACH_SCORE(first, width, *score += values[first + k]) \
    else EACH_SCORE(first, width, *score = values[first + k])
    IN_BLOCKS(classes, SPREAD)
}

INLINE void sum_block(const double *const *rows, int64_t count, int64_t first, const int width,
                      double *restrict sums) {
    double block[32] = {0};
    for (int64_t at = 0; at < count; at++)
        for (int k = 0; k < width; k++) block[k] += rows[at][first + k];
    for (int k = 0; k < width; k++) sums[first + k] = block[k];
}

/* The last block overlaps the one before it, so that all have a width that the registers hold. */
INLINE void sum_rows(const double *const *rows, int64_t count, int64_t length, double *sums) {
#define SUM_BLOCKS(width)                                   \
    for (int64_t first = 0; first < length; first += width) \
        sum_block(rows, count, MIN(first, length - width), width, sums);
    if (length >= 32) {
        SUM_BLOCKS(32)
    } else if (length >= 8) {
        SUM_BLOCKS(8)
    } else {
        SUM_BLOCKS(1)
    }
}

INLINE double dot(const double *one, const double *other, int64_t count) {
    double sum = 0;
#pragma omp simd reduction(+ : sum)
    for (int64_t k = 0; k < count; k++) sum += one[k] * other[k];
    return sum;
}

/* One row. `weights` come as the components' log posterior, but for a constant, and `moments` as
   each class's means and then the variances. Both are overwritten, as is `spare`. */
INLINE void average_row(double *restrict scores, int64_t classes, int64_t size,
                        double *restrict weights, double *restrict moments,
                        double *restrict spare) {
    double most = -INFINITY, total = 0, *scale = moments + classes * size;
#pragma omp simd reduction(max : most)
    for (int64_t k = 0; k < size; k++) most = MAX(most, weights[k]);
    for (int64_t k = 0; k < size; k++) weights[k] = exp_of_negative(weights[k] - most);
    for (int64_t k = 0; k < size; k++) scale[k] = 1 / sqrt(1 + scale[k] * EIGHTH_OF_PI);
    for (int64_t k = 0; k < size; k++) spare[k] = -INFINITY;
    for (int64_t c = 0; c < classes; c++)
        for (int64_t k = 0; k < size; k++)
            moments[c * size + k] += scores[c], spare[k] = MAX(spare[k], moments[c * size + k]);
    for (int64_t c = 0; c < classes; c++)
        for (int64_t k = 0; k < size; k++)
            moments[c * size + k] = (moments[c * size + k] - spare[k]) * scale[k];
    for (int64_t at = 0; at < classes * size; at++) moments[at] = exp_of_negative(moments[at]);
    for (int64_t k = 0; k < size; k++) spare[k] = 0;
    for (int64_t c = 0; c < classes; c++)
        for (int64_t k = 0; k < size; k++) spare[k] += moments[c * size + k];
    for (int64_t k = 0; k < size; k++) weights[k] /= spare[k];
    for (int64_t c = 0; c < classes; c++)
        total += scores[c] = dot(moments + c * size, weights, size);
    for (int64_t c = 0; c < classes; c++) scores[c] /= total;
}

DISPATCHED int average_softmax(Dense bins, Dense unknown, int64_t size, const double *logs,
                               int64_t log_rows, const double *moments, int64_t classes,
                               double *scores) {
    int64_t width = (classes + 1) * size;
    const double **chosen = allocate(MAX(bins.columns, unknown.columns) + 1, sizeof *chosen);
    double *sums = allocate(width + 2 * size, sizeof(double));
    int met = chosen && sums ? 0 : NO_MEMORY;
    for (int64_t row = 0; row < bins.rows && !met; row++) {
        int64_t count = 0;
        for (int64_t j = 0; j < bins.columns; j++) {
            const char *cell = bins.data + row * bins.row_stride + j * bins.column_stride;
            int32_t bin = *(const int32_t *)cell;
            if (RARELY(bin < 0 || bin >= log_rows)) met = BEYOND, bin = 0;
            chosen[j] = logs + bin * size;
        }
        sum_rows(chosen, bins.columns, size, sums + width);
        for (int64_t j = 0; j < unknown.columns; j++) {
            chosen[count] = moments + j * width;
            count += unknown.data[row * unknown.row_stride + j * unknown.column_stride] != 0;
        }
        sum_rows(chosen, count, width, sums);
        average_row(scores + row * classes, classes, size, sums + width, sums, sums + width + size);
    }
    free(chosen), free(sums);
    return met;
}
