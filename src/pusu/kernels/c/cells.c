/* Counting and looking up the cells of categories, bins and pairs. */
#include "loops.h"

/* Fills `tile` with each cell's offset in a table that has `classes` numbers to the row. */
INLINE int load_offsets(Dense x, int64_t start, int64_t height, const int64_t *restrict starts,
                        int64_t classes, int64_t *restrict tile) {
    int64_t met = 0, columns = x.columns, outside = starts[columns];
#define LOAD_WHOLE(T)                                                              \
    EACH_IN_TILE(T, x, start, height, {                                            \
        int64_t cell = value;                                                      \
        int64_t beyond = cell >= starts[j + 1] - starts[j], below = cell < 0;      \
        met |= below * NEGATIVE | beyond * BEYOND;                                 \
        int64_t row_of_table = (int64_t)((uint64_t)starts[j] + (uint64_t)cell);    \
        tile[i * columns + j] = below | beyond ? outside : row_of_table;           \
    })
#define LOAD_REAL(T)                                                               \
    EACH_IN_TILE(T, x, start, height, {                                            \
        double real = value, size = (double)(starts[j + 1] - starts[j]);           \
        int64_t inside = (real >= 0) & (real < size);                              \
        int32_t cell = (int32_t)(inside ? real : 0.0);                             \
        met |= (int64_t)(real < 0) * NEGATIVE | (int64_t)(real >= size) * BEYOND | \
               (int64_t)(fabs(real) == INFINITY) * NOT_FINITE |                    \
               (inside & (cell != real)) * FRACTION;                               \
        tile[i * columns + j] = inside ? starts[j] + cell : outside;               \
    })
    switch (x.type) {
    case OF_FLOAT64: LOAD_REAL(double); break;
    case OF_FLOAT32: LOAD_REAL(float); break;
    case OF_INT64: LOAD_WHOLE(int64_t); break;
    case OF_INT32: LOAD_WHOLE(int32_t); break;
    case OF_UINT8: LOAD_WHOLE(uint8_t); break;
    }
    for (int64_t i = 0; i < height * columns; i++)
        tile[i] = (int64_t)((uint64_t)(uint32_t)tile[i] * (uint32_t)classes);
    return (int)met;
}

DISPATCHED int count_cells(Dense cells, const int64_t *starts, Labels labels, double *counts) {
    int64_t most = tile_height(cells), columns = cells.columns;
    int64_t *tile = allocate(most * columns, sizeof(int64_t));
    if (!tile) return NO_MEMORY;
    int met = 0;
    for (int64_t start = 0; start < cells.rows; start += most) {
        int64_t height = MIN(most, cells.rows - start);
        met |= load_offsets(cells, start, height, starts, labels.classes, tile);
        for (int64_t i = 0; i < height; i++) {
            if (!is_counted(labels, start + i)) continue;
            double share = labels.weights ? labels.weights[start + i] : 1.0;
            double *of_class = counts + labels.codes[start + i];
            for (int64_t j = 0; j < columns; j++) of_class[tile[i * columns + j]] += share;
        }
    }
    free(tile);
    return met;
}

INLINE void add_rows(const int64_t *restrict tile, int64_t height, int64_t columns,
                     const double *restrict table, int64_t classes, const int width,
                     double *restrict scores) {
    for (int64_t i = 0; i < height; i++) {
        double sums[WIDEST] = {0};
        for (int64_t j = 0; j < columns; j++) {
            const double *restrict cell = table + tile[i * columns + j];
#pragma omp simd
            for (int k = 0; k < width; k++) sums[k] += cell[k];
        }
        for (int k = 0; k < width; k++) scores[i * classes + k] += sums[k];
    }
}

DISPATCHED int add_lookups(Dense cells, const int64_t *starts, int64_t classes,
                           const double *table, double *scores) {
    int64_t most = tile_height(cells), columns = cells.columns;
    int64_t *tile = allocate(most * columns, sizeof(int64_t));
    if (!tile) return NO_MEMORY;
    int met = 0;
    for (int64_t start = 0; start < cells.rows; start += most) {
        int64_t height = MIN(most, cells.rows - start);
        met |= load_offsets(cells, start, height, starts, classes, tile);
#define ADD(first, width) \
    add_rows(tile, height, columns, table + first, classes, width, scores + start * classes + first)
        IN_CLASS_BLOCKS(classes, ADD)
    }
    free(tile);
    return met;
}

/* A value's bin is the number of edges at or below it; a missing value's is one past the last.
   Eight searches go in step, without branches, so that their loads overlap. */
int find_bins(const double *values, int64_t count, const double *edges, int64_t edge_count,
              int32_t *bins) {
    int met = 0;
    for (int64_t start = 0; start < count; start += 8) {
        double value[8];
        int64_t at[8] = {0}, width = MIN(8, count - start);
        for (int i = 0; i < 8; i++) value[i] = values[start + MIN(i, width - 1)];
        for (int64_t left = edge_count; left > 1; left -= left / 2)
            for (int i = 0; i < 8; i++)
                at[i] += -(int64_t)(edges[at[i] + left / 2 - 1] <= value[i]) & left / 2;
        for (int i = 0; i < width; i++) {
            int64_t bin = at[i] + (edge_count && edges[at[i]] <= value[i]);
            bins[start + i] = (int32_t)(value[i] == value[i] ? bin : edge_count + 1);
            met |= (fabs(value[i]) == INFINITY) * NOT_FINITE;
        }
    }
    return met;
}

/* A pair's cell is the sum of what the maps give its two cells, or -1 if either has none. */
void cross_cells(const int32_t *first, const int32_t *first_map, int64_t first_size,
                 const int32_t *second, const int32_t *second_map, int64_t second_size,
                 int64_t count, int32_t *cells) {
    for (int64_t i = 0; i < count; i++) {
        int32_t a = first[i] >= 0 && first[i] < first_size ? first_map[first[i]] : -1;
        int32_t b = second[i] >= 0 && second[i] < second_size ? second_map[second[i]] : -1;
        cells[i] = (a | b) < 0 ? -1 : (int32_t)((uint32_t)a + (uint32_t)b);
    }
}
