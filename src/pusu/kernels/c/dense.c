/* Sums by class, and scores, of a dense matrix of any type and layout. */
#include "loops.h"

/* The rows as contiguous doubles: in place where they already are, else copied to `tile`. */
INLINE const double *load_tile(Dense x, int64_t start, int64_t height, double *restrict tile) {
    if (x.type == OF_FLOAT64 && x.column_stride == 8 && x.row_stride == 8 * x.columns)
        return (const double *)x.data + start * x.columns;
#define COPY(T) EACH_IN_TILE(T, x, start, height, tile[i * x.columns + j] = (double)value)
    WITH_TYPE(x.type, COPY)
    return tile;
}

INLINE void accumulate(const double *restrict row, int64_t columns, double share,
                       const double *restrict shift, double *restrict weight,
                       double *restrict sum, double *restrict squares) {
#pragma omp simd
    for (int64_t j = 0; j < columns; j++) {
        int present = row[j] == row[j];
        double away = present ? row[j] - shift[j] : 0.0;
        weight[j] += present ? share : 0.0;
        sum[j] += share * away;
        squares[j] += share * away * away;
    }
}

/* Sums are of the distance from each class's first value, so that large values do not cancel.
   `shift` comes in as NaN. */
DISPATCHED int sum_moments(Dense x, Labels labels, double *weight, double *shift, double *sum,
                           double *squares) {
    int64_t most = tile_height(x), columns = x.columns;
    double *tile = allocate(most * columns, sizeof(double));
    uint8_t *shifted = calloc((size_t)labels.classes + 1, 1);
    int met = tile && shifted ? 0 : NO_MEMORY;
    for (int64_t start = 0; start < x.rows && !met; start += most) {
        int64_t height = MIN(most, x.rows - start);
        const double *row = load_tile(x, start, height, tile);
        for (int64_t i = start; i < start + height; i++, row += columns) {
            if (!is_counted(labels, i)) continue;
            int64_t at = labels.codes[i] * columns;
            if (!shifted[labels.codes[i]]) {
                int64_t unset = 0;
                for (int64_t j = 0; j < columns; j++) {
                    shift[at + j] = shift[at + j] == shift[at + j] ? shift[at + j] : row[j];
                    unset += shift[at + j] != shift[at + j];
                }
                shifted[labels.codes[i]] = !unset;
            }
            accumulate(row, columns, labels.weights ? labels.weights[i] : 1.0, shift + at,
                       weight + at, sum + at, squares + at);
        }
    }
    free(tile);
    free(shifted);
    return met;
}

DISPATCHED int sum_dense(Dense x, Labels labels, double threshold, double *sums) {
    int64_t most = tile_height(x), columns = x.columns;
    double *tile = allocate(most * columns, sizeof(double));
    if (!tile) return NO_MEMORY;
    int met = 0;
    for (int64_t start = 0; start < x.rows; start += most) {
        int64_t height = MIN(most, x.rows - start);
        met |= clean_counts(load_tile(x, start, height, tile), height * columns, threshold, tile);
        for (int64_t i = 0; i < height; i++) {
            if (!is_counted(labels, start + i)) continue;
            double share = labels.weights ? labels.weights[start + i] : 1.0;
            double *restrict sum = sums + labels.codes[start + i] * columns;
            const double *restrict row = tile + i * columns;
            for (int64_t j = 0; j < columns; j++) sum[j] += share * row[j];
        }
    }
    free(tile);
    return met;
}

/* Scores the classes `k` and `other` together, which halves the reads of the row. */
INLINE void score_two(const double *restrict row, int64_t columns, int64_t k, int64_t other,
                      const double *restrict mean, const double *restrict scale,
                      const double *restrict offset, double *restrict found) {
    double one = 0, two = 0;
    int64_t a = k * columns, b = other * columns;
#pragma omp simd reduction(+ : one, two)
    for (int64_t j = 0; j < columns; j++) {
        double y = (row[j] - mean[a + j]) * scale[a + j];
        double z = (row[j] - mean[b + j]) * scale[b + j];
        one += row[j] == row[j] ? offset[a + j] - y * y : 0.0;
        two += row[j] == row[j] ? offset[b + j] - z * z : 0.0;
    }
    found[k] = one;
    found[other] = two;
}

/* Adds the sum of offset - ((x - mean) * scale)^2 over the present cells. A row whose best class
   is not above `floor` has lost the digits that tell classes apart: it is marked and left out. */
DISPATCHED int add_quadratic(Dense x, int64_t classes, const double *mean, const double *scale,
                             const double *offset, double floor, double *scores, uint8_t *distant) {
    int64_t most = tile_height(x), columns = x.columns;
    double *tile = allocate(most * (columns + classes), sizeof(double));
    if (!tile) return NO_MEMORY;
    double *found = tile + most * columns;
    int met = 0;
    for (int64_t start = 0; start < x.rows; start += most) {
        int64_t height = MIN(most, x.rows - start);
        const double *rows = load_tile(x, start, height, tile);
        for (int64_t k = 0; k < classes; k += 2)
            for (int64_t i = 0; i < height; i++)
                score_two(rows + i * columns, columns, k, MIN(k + 1, classes - 1), mean, scale,
                          offset, found + i * classes);
        for (int64_t i = 0; i < height; i++) {
            double *row = found + i * classes;
            int kept = 0;
            for (int64_t k = 0; k < classes; k++) kept |= row[k] > floor;
            distant[start + i] = !kept;
            if (!kept) {
                memset(row, 0, (size_t)classes * sizeof(double));
                met = BEYOND;
            }
        }
        for (int64_t i = 0; i < height * classes; i++) scores[start * classes + i] += found[i];
    }
    free(tile);
    return met;
}

INLINE void add_four(const double *restrict row, int64_t columns, const double *restrict slope,
                     double *restrict scores) {
    double a = 0, b = 0, c = 0, d = 0;
#pragma omp simd reduction(+ : a, b, c, d)
    for (int64_t j = 0; j < columns; j++) {
        a += row[j] * slope[j];
        b += row[j] * slope[columns + j];
        c += row[j] * slope[2 * columns + j];
        d += row[j] * slope[3 * columns + j];
    }
    scores[0] += a, scores[1] += b, scores[2] += c, scores[3] += d;
}

INLINE void add_one(const double *restrict row, int64_t columns, const double *restrict slope,
                    double *restrict score) {
    double sum = 0;
#pragma omp simd reduction(+ : sum)
    for (int64_t j = 0; j < columns; j++) sum += row[j] * slope[j];
    *score += sum;
}

DISPATCHED int add_dense(Dense x, int64_t classes, const double *slope, double threshold,
                         double *scores) {
    int64_t most = tile_height(x), columns = x.columns;
    double *tile = allocate(most * columns, sizeof(double));
    if (!tile) return NO_MEMORY;
    int met = 0;
    for (int64_t start = 0; start < x.rows; start += most) {
        int64_t height = MIN(most, x.rows - start), k = 0;
        double *out = scores + start * classes;
        met |= clean_counts(load_tile(x, start, height, tile), height * columns, threshold, tile);
        for (; k + 4 <= classes; k += 4)
            for (int64_t i = 0; i < height; i++)
                add_four(tile + i * columns, columns, slope + k * columns, out + i * classes + k);
        for (; k < classes; k++)
            for (int64_t i = 0; i < height; i++)
                add_one(tile + i * columns, columns, slope + k * columns, out + i * classes + k);
    }
    free(tile);
    return met;
}
