/* The bins of terms that have any number of axes, from the bins of their variables. */
#include "totals.h"

#define TALLEST 496 /* rows in a tile; not a power of two, whose columns would share cache sets */
#define GROUP 8     /* grids that are looked up together: their tables fit the first cache */

/* Some rows' bins: the variables' where they are, and their coarser copies. */
typedef struct {
    const int32_t *fine;
    int32_t *coarse;
    int64_t rows, height; /* the length of a column of each */
} Tile;

DISPATCHED void map_codes(const int32_t *restrict codes, int64_t count, const int32_t *restrict map,
                          int64_t size, int32_t *restrict mapped) {
    uint32_t last = (uint32_t)(size - 1);
    for (int64_t i = 0; i < count; i++) mapped[i] = map[MIN((uint32_t)codes[i], last)];
}

INLINE void coarsen(Tile tile, Crossing crossing) {
    const int32_t *starts = crossing.map_starts;
    for (int64_t at = 0; at < crossing.map_count; at++)
        map_codes(tile.fine + crossing.mapped[at] * tile.rows, tile.height,
                  crossing.maps + starts[at], starts[at + 1] - starts[at],
                  tile.coarse + at * tile.height);
}

/* Unsigned, so that a sum of bins below 0 wraps as it does in NumPy. */
INLINE void cross(Tile tile, Crossing crossing, int64_t grid, uint32_t *restrict bins) {
    for (int64_t axis = 0, at = grid * crossing.depth; axis < crossing.depth; axis++, at++) {
        int64_t source = crossing.sources[at], variable = source - crossing.map_count;
        const int32_t *restrict column =
            variable < 0 ? tile.coarse + source * tile.height : tile.fine + variable * tile.rows;
        uint32_t stride = (uint32_t)crossing.strides[at];
        if (!axis)
            for (int64_t i = 0; i < tile.height; i++) bins[i] = (uint32_t)column[i] * stride;
        else if (stride)
            for (int64_t i = 0; i < tile.height; i++) bins[i] += (uint32_t)column[i] * stride;
    }
}

DISPATCHED int cross_bins(const int32_t *fine, int64_t rows, Crossing crossing, int32_t *bins) {
    int32_t *coarse = allocate(crossing.map_count * MIN(TALLEST, rows), sizeof(int32_t));
    if (!coarse) return NO_MEMORY;
    for (int64_t start = 0; start < rows; start += TALLEST) {
        Tile tile = {fine + start, coarse, rows, MIN(TALLEST, rows - start)};
        coarsen(tile, crossing);
        for (int64_t grid = 0; grid < crossing.grids; grid++)
            cross(tile, crossing, grid, (uint32_t *)bins + grid * rows + start);
    }
    free(coarse);
    return 0;
}

DISPATCHED int add_crossed(const int32_t *fine, int64_t rows, Crossing crossing,
                           const int64_t *starts, int64_t classes, const double *table,
                           double *scores) {
    int32_t *coarse = allocate(crossing.map_count * MIN(TALLEST, rows), sizeof(int32_t));
    if (!coarse) return NO_MEMORY;
    _Alignas(64) uint32_t offsets[GROUP][TALLEST];
    uint32_t outside = (uint32_t)starts[crossing.grids];
    for (int64_t start = 0; start < rows; start += TALLEST) {
        Tile tile = {fine + start, coarse, rows, MIN(TALLEST, rows - start)};
        coarsen(tile, crossing);
        for (int64_t done = 0; done < crossing.grids; done += GROUP) {
            int64_t count = MIN(GROUP, crossing.grids - done);
            for (int64_t j = 0; j < count; j++) {
                uint32_t *bins = offsets[j], low = (uint32_t)starts[done + j];
                uint32_t size = (uint32_t)starts[done + j + 1] - low;
                cross(tile, crossing, done + j, bins);
                for (int64_t i = 0; i < tile.height; i++)
                    bins[i] = (bins[i] < size ? low + bins[i] : outside) * (uint32_t)classes;
            }
#define ADD(first, width)                                                                   \
    ADD_ROWS(tile.height, count, classes, width, (void)0, scores + start * classes + first, \
             1.0, table + first + offsets[j][i])
            IN_BLOCKS(classes, ADD)
        }
    }
    free(coarse);
    return 0;
}
