/* Sums by class, and products with slopes, of a dense matrix of any type and layout. */
#include "totals.h"

INLINE int is_in_place(Dense x) {
    return x.type == OF_FLOAT64 && x.column_stride == 8 && x.row_stride == 8 * x.columns;
}

/* The rows as contiguous doubles: in place where they already are, else copied to `tile`. */
INLINE const double *load_tile(Dense x, int64_t start, int64_t height, double *restrict tile) {
    if (is_in_place(x)) return (const double *)x.data + start * x.columns;
#define COPY(T) EACH_IN_TILE(T, x, start, height, tile[i * x.columns + j] = (double)value)
    WITH_TYPE(x.type, COPY)
    return tile;
}

/* Rows of one class wait to be added together, which saves reading and writing the sums. */
#define TOGETHER 4
typedef struct {
    const double *rows[TOGETHER];
    double shares[TOGETHER];
    int count, shifted;
} Waiting;

INLINE void accumulate(const Waiting *waiting, const int count, int64_t columns,
                       const double *restrict shift, double *restrict weight,
                       double *restrict sum, double *restrict squares) {
    const Waiting held = *waiting;
    for (int64_t j = 0; j < columns; j++) {
        double weights = weight[j], first = sum[j], second = squares[j];
        for (int i = 0; i < count; i++) {
            double value = held.rows[i][j], share = held.shares[i];
            double away = value == value ? value - shift[j] : 0.0;
            weights += value == value ? share : 0.0;
            first += share * away;
            second += share * away * away;
        }
        weight[j] = weights, sum[j] = first, squares[j] = second;
    }
}

/* Whether every column has a shift now. */
INLINE int take_shift(const double *restrict row, int64_t columns, double *restrict shift) {
    int64_t unset = 0;
    for (int64_t j = 0; j < columns; j++) {
        shift[j] = shift[j] == shift[j] ? shift[j] : row[j];
        unset += shift[j] != shift[j];
    }
    return !unset;
}

/* Sums are of the distance from each class's first value, so that large values do not cancel.
   `shift` comes in as NaN. */
DISPATCHED int sum_moments(Dense x, Labels labels, double *weight, double *shift, double *sum,
                           double *squares) {
    int64_t most = is_in_place(x) ? x.rows : 4 * tile_height(x), columns = x.columns;
    double *tile = allocate(is_in_place(x) ? 0 : most * columns, sizeof(double));
    Waiting *classes = calloc((size_t)labels.classes + 1, sizeof(Waiting));
    int met = tile && classes ? 0 : NO_MEMORY;
#define ACCUMULATE(count) \
    accumulate(queue, count, columns, shift + at, weight + at, sum + at, squares + at)
    for (int64_t start = 0; start < x.rows && !met; start += most) {
        int64_t stop = MIN(start + most, x.rows);
        const double *row = load_tile(x, start, stop - start, tile);
        for (int64_t i = start; i < stop; i++, row += columns) {
            if (!is_counted(labels, i)) continue;
            int64_t at = labels.codes[i] * columns;
            Waiting *queue = classes + labels.codes[i];
            prefetch_row(x, i + 16);
            if (!queue->shifted) queue->shifted = take_shift(row, columns, shift + at);
            queue->rows[queue->count] = row;
            queue->shares[queue->count++] = labels.weights ? labels.weights[i] : 1.0;
            if (queue->count == TOGETHER) ACCUMULATE(TOGETHER);
            queue->count %= TOGETHER;
        }
        for (int64_t k = 0; k < labels.classes; k++)
            for (Waiting *queue = classes + k; queue->count;) {
                int64_t at = k * columns;
                ACCUMULATE(1);
                queue->rows[0] = queue->rows[--queue->count];
                queue->shares[0] = queue->shares[queue->count];
            }
    }
    free(tile);
    free(classes);
    return met;
}

DISPATCHED int sum_dense(Dense x, Labels labels, double threshold, double *sums) {
    int64_t most = tile_height(x), columns = x.columns;
    double *tile = allocate(most * columns, sizeof(double));
    if (!tile) return NO_MEMORY;
    int met = 0;
    for (int64_t start = 0; start < x.rows; start += most) {
        int64_t height = MIN(most, x.rows - start);
        const double *rows = load_tile(x, start, height, tile);
        rows = clean_counts(rows, height * columns, threshold, tile, &met);
#define ADD(first, width)                                                                  \
    for (int64_t i = 0, row = start; i < height; i++, row++) {                             \
        if (!first && columns > NARROW) prefetch_row(x, row + height);                     \
        if (!is_counted(labels, row)) continue;                                            \
        add_scaled(sums + labels.codes[row] * columns + first, rows + i * columns + first, \
                   labels.weights ? labels.weights[row] : 1.0, width);                     \
    }
        IN_BLOCKS(columns, ADD)
    }
    free(tile);
    return met;
}

DISPATCHED int add_dense(Dense x, int64_t classes, const double *slope, double threshold,
                         double *scores) {
    /* The first cache must hold these rows, their counts, the next rows and the slopes. */
    int64_t columns = x.columns;
    int64_t most = is_in_place(x) ? 4 * MAX(256 / MAX(columns, 1), 1) : tile_height(x);
    double *tile = allocate(most * columns, sizeof(double));
    if (!tile) return NO_MEMORY;
    int met = 0;
    for (int64_t start = 0; start < x.rows; start += most) {
        int64_t height = MIN(most, x.rows - start);
        const double *rows = load_tile(x, start, height, tile);
        rows = clean_counts(rows, height * columns, threshold, tile, &met);
        Ahead ahead = next_tile(x, start, height, classes);
#define MULTIPLY(first, width)                                     \
    ADD_ROWS(height, columns, classes, width, fetch_ahead(&ahead), \
             scores + start * classes + first, rows[i * columns + j], slope + j * classes + first)
        IN_BLOCKS(classes, MULTIPLY)
    }
    free(tile);
    return met;
}
