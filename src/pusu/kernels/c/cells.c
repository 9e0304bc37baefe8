/* Counting and looking up the cells of categories, bins and pairs. */
#include "totals.h"

#define ODD UINT32_MAX /* a value that is no whole number in its column's range */
#define GROUP 16       /* values that are read as one vector */

/* These three make ODD with a mask, because GCC does not vectorise them with a branch. */
INLINE uint32_t whole_code(int64_t value) {
    return (uint32_t)value | -(uint32_t)((uint32_t)(value >> 32) != 0);
}

INLINE uint32_t real_code(double value) {
    int32_t code = (int32_t)((value >= 0) & (value <= INT32_MAX) ? value : -1.0);
    return (uint32_t)code | -(uint32_t)(code != value);
}

INLINE uint32_t offset_of(uint32_t code, const int64_t *starts, int64_t classes) {
    uint32_t first = (uint32_t)starts[0], size = (uint32_t)starts[1] - first;
    return (first + code) * (uint32_t)classes | -(uint32_t)(code >= size);
}

/* A fraction is rounded down, and any other odd value gets the row `outside`. */
static uint32_t row_of_odd(double value, const int64_t *starts, int64_t outside, int *met) {
    double size = (double)(starts[1] - starts[0]);
    int inside = value >= 0 && value < size;
    *met |= (flags_of(value) & ~MISSING) | (value >= size) * BEYOND | inside * FRACTION;
    return (uint32_t)(inside ? starts[0] + (int64_t)value : outside);
}

/* Fills `tile` with each value's offset in a table that has `classes` numbers to the row. It is
   laid out as the values are, so that both are walked in order: `steps` are its strides. */
INLINE int load_offsets(Dense x, int64_t start, int64_t height, const int64_t *restrict starts,
                        int64_t outside, int64_t classes, uint32_t *restrict tile, int64_t *steps) {
    int64_t columns = x.columns, down = 1, across = height;
    if (x.row_stride > x.column_stride) down = columns, across = 1;
    steps[0] = down, steps[1] = across;
#define PLACE(code) tile[i * down + j * across] = offset_of(code, starts + j, classes)
#define LOAD(T, code_of)                                                                     \
    if (down == 1 && x.row_stride == sizeof(T)) {                                            \
        for (int64_t j = 0; j < columns; j++) {                                              \
            const T *restrict values = (const T *)(x.data + j * x.column_stride) + start;    \
            for (int64_t i = 0; i < height; i++) PLACE(code_of(values[i]));                  \
        }                                                                                    \
    } else if (across == 1 && x.column_stride == sizeof(T) && columns >= GROUP) {            \
        for (int64_t next = 0; next < columns; next += GROUP)                                \
            for (int64_t i = 0; i < height; i++) {                                           \
                const T *restrict values = (const T *)(x.data + (start + i) * x.row_stride); \
                int64_t first = MIN(next, columns - GROUP); /* the last group overlaps */    \
                _Pragma("omp simd") for (int64_t j = first; j < first + GROUP; j++)          \
                    PLACE(code_of(values[j]));                                               \
            }                                                                                \
    } else {                                                                                 \
        EACH_IN_TILE(T, x, start, height, PLACE(code_of(value)))                             \
    }
    switch (x.type) {
    case OF_FLOAT64: LOAD(double, real_code); break;
    case OF_FLOAT32: LOAD(float, real_code); break;
    case OF_INT64: LOAD(int64_t, whole_code); break;
    case OF_INT32: LOAD(int32_t, (uint32_t)); break;
    case OF_UINT8: LOAD(uint8_t, (uint32_t)); break;
    }
    uint32_t most = 0;
    int met = 0;
    for (int64_t at = 0; at < height * columns; at++) most = MAX(most, tile[at]);
#define MEND(T)                                                                         \
    EACH_IN_TILE(T, x, start, height, {                                                 \
        uint32_t *offset = tile + i * down + j * across;                                \
        if (*offset == ODD)                                                             \
            *offset = row_of_odd(value, starts + j, outside, &met) * (uint32_t)classes; \
    })
    if (most == ODD) WITH_TYPE(x.type, MEND)
    return met;
}

/* Not a power of two, or a tile's columns would all fall on the same lines of the cache. */
INLINE int64_t cells_height(Dense x) { return MIN(tile_height(x) + 40, MAX(x.rows, 1)); }

/* A column at a time, so that its part of the table stays in the first cache. */
INLINE int count_columns(Dense cells, const int64_t *starts, Labels labels, double *counts) {
    enum { MOST = 512 };
    uint32_t tile[MOST];
    int64_t steps[2];
    int met = 0;
    Dense column = cells;
    column.columns = 1;
    for (int64_t j = 0; j < cells.columns; j++) {
        column.data = cells.data + j * cells.column_stride;
        for (int64_t start = 0; start < cells.rows; start += MOST) {
            int64_t height = MIN(MOST, cells.rows - start);
            met |= load_offsets(column, start, height, starts + j, starts[cells.columns],
                                labels.classes, tile, steps);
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
    uint32_t *tile = allocate(most * columns, sizeof(uint32_t));
    if (!tile) return NO_MEMORY;
    int met = 0;
    for (int64_t start = 0; start < cells.rows; start += most) {
        int64_t height = MIN(most, cells.rows - start);
        met |= load_offsets(cells, start, height, starts, starts[columns], labels.classes, tile,
                            steps);
        for (int64_t i = 0; i < height; i++) {
            if (!is_counted(labels, start + i)) continue;
            prefetch_row(cells, start + height + i);
            double share = labels.weights ? labels.weights[start + i] : 1.0;
            double *of_class = counts + labels.codes[start + i];
            const uint32_t *row = tile + i * steps[0];
            for (int64_t j = 0; j < columns; j++) of_class[row[j * steps[1]]] += share;
        }
    }
    free(tile);
    return met;
}

DISPATCHED int add_lookups(Dense cells, const int64_t *starts, int64_t classes,
                           const double *table, double *scores) {
    int64_t most = cells_height(cells), columns = cells.columns, steps[2] = {0};
    uint32_t *tile = allocate(most * columns, sizeof(uint32_t));
    if (!tile) return NO_MEMORY;
    int met = 0;
    for (int64_t start = 0; start < cells.rows; start += most) {
        int64_t height = MIN(most, cells.rows - start);
        met |= load_offsets(cells, start, height, starts, starts[columns], classes, tile, steps);
        Ahead ahead = next_tile(cells, start, height, classes);
#define ADD(first, width)                                          \
    ADD_ROWS(height, columns, classes, width, fetch_ahead(&ahead), \
             scores + start * classes + first, 1.0,                \
             table + first + tile[i * steps[0] + j * steps[1]])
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
        const double *restrict part = values + start;
        int32_t *restrict found = bins + start;
        int64_t width = MIN(256, count - start);
        for (int64_t i = 0; i < width; i++) found[i] = slot_of(part[i], lowest, scale);
        for (int64_t i = 0; i < width; i++) {
            prefetch_at(part + i, 4096);
            found[i] = below[found[i]];
        }
        for (int32_t step = reach / 2; step; step /= 2)
            for (int64_t i = 0; i < width; i++)
                found[i] += -(int32_t)(padded[found[i] + step - 1] <= part[i]) & step;
        for (int64_t i = 0; i < width; i++) {
            found[i] = part[i] == part[i] ? found[i] : (int32_t)edge_count + 1;
            infinite |= fabs(part[i]) == INFINITY;
        }
    }
    free(padded);
    return infinite ? NOT_FINITE : 0;
}

/* The transpose of add_lookups. `bins` is terms by rows. Four terms go together, so that rows of
   one bin do not wait for each other, while those terms' sums still fit the cache. */
DISPATCHED void sum_by_bin(const int32_t *bins, int64_t terms, int64_t rows, const int64_t *starts,
                           int64_t width, const double *values, double *sums) {
    int64_t outside = starts[terms];
#define SUM_TERMS(count, first, columns)                                                   \
    for (int64_t i = 0; i < rows; i++)                                                     \
        for (int64_t j = done; j < done + count; j++) {                                    \
            int64_t place = starts[j] + (uint32_t)bins[j * rows + i];                      \
            place = place < starts[j + 1] ? place : outside;                               \
            add_scaled(sums + place * width + first, values + i * width + first, 1.0, columns); \
        }
#define FOUR_TERMS(first, columns) SUM_TERMS(4, first, columns)
#define ONE_TERM(first, columns) SUM_TERMS(1, first, columns)
    int64_t done = 0;
    for (; done + 4 <= terms; done += 4) IN_BLOCKS(width, FOUR_TERMS)
    for (; done < terms; done++) IN_BLOCKS(width, ONE_TERM)
}
