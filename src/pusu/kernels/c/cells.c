/* Counting and looking up the cells of categories, bins and pairs. */
#include "totals.h"

/* Fills `tile` with each cell's offset in a table that has `classes` numbers to the row. It is
   laid out as the cells are, so that both are walked in order: `steps` are its strides. */
INLINE int load_offsets(Dense x, int64_t start, int64_t height, const int64_t *restrict starts,
                        int64_t outside, uint32_t classes, int64_t *restrict tile, int64_t *steps) {
    int64_t met = 0, columns = x.columns;
#define WHOLE(value)                                               \
    int64_t cell = value, beyond = cell >= size, below = cell < 0; \
    met |= below * NEGATIVE | beyond * BEYOND;                     \
    uint32_t row_of_table = below | beyond ? (uint32_t)outside : (uint32_t)first + (uint32_t)cell
#define REAL(value)                                                            \
    double real = value;                                                       \
    int64_t inside = (real >= 0) & (real < (double)size);                      \
    int32_t cell = (int32_t)(inside ? real : 0.0);                             \
    met |= (int64_t)(real < 0) * NEGATIVE | (int64_t)(real >= size) * BEYOND | \
           (int64_t)(fabs(real) == INFINITY) * NOT_FINITE |                    \
           (inside & (cell != real)) * FRACTION;                               \
    uint32_t row_of_table = inside ? (uint32_t)first + (uint32_t)cell : (uint32_t)outside
#define LOAD(T, READ)                                                                     \
    if (x.row_stride == sizeof(T)) {                                                      \
        steps[0] = 1, steps[1] = height;                                                  \
        for (int64_t j = 0; j < columns; j++) {                                           \
            const T *restrict values = (const T *)(x.data + j * x.column_stride) + start; \
            int64_t first = starts[j], size = starts[j + 1] - first;                      \
            for (int64_t i = 0; i < height; i++) {                                        \
                READ(values[i]);                                                          \
                tile[j * height + i] = (int64_t)((uint64_t)row_of_table * classes);       \
            }                                                                             \
        }                                                                                 \
    } else {                                                                              \
        steps[0] = columns, steps[1] = 1;                                                 \
        EACH_IN_TILE(T, x, start, height, {                                               \
            int64_t first = starts[j], size = starts[j + 1] - first;                      \
            READ(value);                                                                  \
            tile[i * columns + j] = (int64_t)((uint64_t)row_of_table * classes);          \
        })                                                                                \
    }
    switch (x.type) {
    case OF_FLOAT64: LOAD(double, REAL); break;
    case OF_FLOAT32: LOAD(float, REAL); break;
    case OF_INT64: LOAD(int64_t, WHOLE); break;
    case OF_INT32: LOAD(int32_t, WHOLE); break;
    case OF_UINT8: LOAD(uint8_t, WHOLE); break;
    }
    return (int)met;
}

/* Not a power of two, or a tile's columns would all fall on the same lines of the cache. */
INLINE int64_t cells_height(Dense x) { return MIN(tile_height(x) + 40, MAX(x.rows, 1)); }

/* A column at a time, so that its part of the table stays in the first cache. */
INLINE int count_columns(Dense cells, const int64_t *starts, Labels labels, double *counts) {
    enum { MOST = 512 };
    int64_t tile[MOST], steps[2];
    int met = 0;
    Dense column = cells;
    column.columns = 1;
    for (int64_t j = 0; j < cells.columns; j++) {
        column.data = cells.data + j * cells.column_stride;
        for (int64_t start = 0; start < cells.rows; start += MOST) {
            int64_t height = MIN(MOST, cells.rows - start);
            met |= load_offsets(column, start, height, starts + j, starts[cells.columns],
                                (uint32_t)labels.classes, tile, steps);
            for (int64_t i = 0, row = start; i < height; i++, row++)
                if (is_counted(labels, row))
                    counts[tile[i] + labels.codes[row]] += labels.weights ? labels.weights[row] : 1;
        }
    }
    return met;
}

DISPATCHED int count_cells(Dense cells, const int64_t *starts, Labels labels, double *counts) {
    if (cells.row_stride < cells.column_stride) return count_columns(cells, starts, labels, counts);
    int64_t most = cells_height(cells), columns = cells.columns, steps[2] = {0};
    int64_t *tile = allocate(most * columns, sizeof(int64_t));
    if (!tile) return NO_MEMORY;
    int met = 0;
    for (int64_t start = 0; start < cells.rows; start += most) {
        int64_t height = MIN(most, cells.rows - start);
        met |= load_offsets(cells, start, height, starts, starts[columns], (uint32_t)labels.classes,
                            tile, steps);
        for (int64_t i = 0; i < height; i++) {
            if (!is_counted(labels, start + i)) continue;
            prefetch_row(cells, start + height + i);
            double share = labels.weights ? labels.weights[start + i] : 1.0;
            double *of_class = counts + labels.codes[start + i];
            const int64_t *row = tile + i * steps[0], step = steps[1];
            for (int64_t j = 0; j < columns; j++) of_class[row[j * step]] += share;
        }
    }
    free(tile);
    return met;
}

INLINE void add_row(const int64_t *row, int64_t columns, int64_t step, const double *table,
                    const int width, double *scores) {
    Totals even = NO_TOTALS, odd = NO_TOTALS;
    int64_t j = 0;
    for (; width <= NARROW && j + 1 < columns; j += 2) {
        add_to_totals(&even, table + row[j * step], 1.0, width);
        add_to_totals(&odd, table + row[(j + 1) * step], 1.0, width);
    }
    for (; j < columns; j++) add_to_totals(&even, table + row[j * step], 1.0, width);
    hand_over(&even, &odd, scores, width);
}

DISPATCHED int add_lookups(Dense cells, const int64_t *starts, int64_t classes,
                           const double *table, double *scores) {
    int64_t most = cells_height(cells), columns = cells.columns, steps[2] = {0};
    int64_t *tile = allocate(most * columns, sizeof(int64_t));
    if (!tile) return NO_MEMORY;
    int met = 0;
    for (int64_t start = 0; start < cells.rows; start += most) {
        int64_t height = MIN(most, cells.rows - start);
        met |= load_offsets(cells, start, height, starts, starts[columns], (uint32_t)classes, tile,
                            steps);
#define ADD(first, width)                                                     \
    for (int64_t i = 0; i < height; i++) {                                    \
        if (!first) prefetch_row(cells, start + height + i);                  \
        add_row(tile + i * steps[0], columns, steps[1], table + first, width, \
                scores + (start + i) * classes + first);                      \
    }
        IN_BLOCKS(classes, ADD)
    }
    free(tile);
    return met;
}

#define SLOTS 1024

/* It never falls as the value rises, whatever the rounding, and that is all that it needs. */
INLINE int32_t slot_of(double value, double lowest, double scale) {
    double place = (value - lowest) * scale;
    return (int32_t)(place > 0 ? (place < SLOTS - 1 ? place : SLOTS - 1) : 0.0);
}

/* A value's bin is the number of edges at or below it; a missing value's is one past the last.
   An even grid in front of the edges leaves only the few edges of one slot to be searched. */
DISPATCHED int find_bins(const double *values, int64_t count, const double *edges,
                         int64_t edge_count, int32_t *bins) {
    double lowest = edge_count ? edges[0] : 0;
    double range = edge_count ? edges[edge_count - 1] - lowest : 0;
    double scale = range > 1e-300 && range < 1e300 ? SLOTS / range : 0;
    int32_t below[SLOTS + 1] = {0}, reach = 1;
    for (int64_t at = 0; at < edge_count; at++) below[slot_of(edges[at], lowest, scale) + 1]++;
    for (int slot = 1; slot <= SLOTS; slot++) {
        while (reach <= below[slot]) reach *= 2;
        below[slot] += below[slot - 1];
    }
    double *padded = allocate(edge_count + reach, sizeof(double));
    if (!padded) return NO_MEMORY;
    for (int64_t at = 0; at < edge_count + reach; at++)
        padded[at] = at < edge_count ? edges[at] : NAN;
    int64_t infinite = 0;
    for (int64_t start = 0; start < count; start += 256) {
        const double *restrict own = values + start;
        int32_t *restrict found = bins + start;
        int64_t width = MIN(256, count - start);
        for (int64_t i = 0; i < width; i++) found[i] = slot_of(own[i], lowest, scale);
        for (int64_t i = 0; i < width; i++) found[i] = below[found[i]];
        for (int32_t step = reach / 2; step; step /= 2)
            for (int64_t i = 0; i < width; i++)
                found[i] += -(int32_t)(padded[found[i] + step - 1] <= own[i]) & step;
        for (int64_t i = 0; i < width; i++) {
            found[i] = own[i] == own[i] ? found[i] : (int32_t)edge_count + 1;
            infinite |= fabs(own[i]) == INFINITY;
        }
    }
    free(padded);
    return infinite ? NOT_FINITE : 0;
}
