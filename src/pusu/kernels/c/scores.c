/* Normal log-densities of a dense matrix of any type and layout.
   Blocks of it are turned so that each lane of a vector holds a row: no sum then runs across
   lanes, and any number of columns or classes fills the vectors. */
#include "totals.h"

#define LANES 32
#define BLOCK 64 /* columns */

typedef double Lanes[LANES];

INLINE void load_block(Dense x, int64_t start, int64_t first, int64_t width,
                       Lanes *restrict block) {
    int64_t height = MIN(LANES, x.rows - start);
    const char *corner = x.data + start * x.row_stride + first * x.column_stride;
    if (height < LANES) memset(block, 0, (size_t)width * sizeof(Lanes));
#define TURN(T)                                                                            \
    if (x.row_stride == sizeof(T)) {                                                       \
        for (int64_t j = 0; j < width; j++)                                                \
            for (int64_t i = 0; i < height; i++)                                           \
                block[j][i] = (double)((const T *)(corner + j * x.column_stride))[i];      \
    } else {                                                                               \
        int64_t i = 0;                                                                     \
        for (; i + 4 <= height; i += 4) {                                                  \
            const char *cell = corner + i * x.row_stride;                                  \
            for (int64_t j = 0; j < width; j++, cell += x.column_stride) {                 \
                double four[4];                                                            \
                for (int lane = 0; lane < 4; lane++)                                       \
                    four[lane] = (double)*(const T *)(cell + lane * x.row_stride);         \
                store_four(four, block[j] + i);                                            \
            }                                                                              \
        }                                                                                  \
        for (; i < height; i++)                                                            \
            for (int64_t j = 0; j < width; j++)                                            \
                block[j][i] =                                                              \
                    (double)*(const T *)(corner + i * x.row_stride + j * x.column_stride); \
    }
    WITH_TYPE(x.type, TURN)
}

/* Room for a block and then for each class's sums, on a cache line's edge. */
INLINE Lanes *aligned(void *memory) { return (Lanes *)(((uintptr_t)memory + 63) & ~(uintptr_t)63); }

/* A missing cell adds its offset, which the caller then takes from the sum of them all.
   Without `gaps`, it is quicker, but gives up and returns 0 if it meets one. */
INLINE int add_squares(const Lanes *block, int64_t width, const double *mean, const double *scale,
                       const double *offset, const int gaps, Ahead *ahead,
                       double *restrict sums) {
    Lanes held;
    for (int i = 0; i < LANES; i++) held[i] = sums[i];
    for (int64_t j = 0; j < width; j++) {
        fetch_ahead(ahead);
#pragma omp simd
        for (int i = 0; i < LANES; i++) {
            double value = block[j][i], away = (value - mean[j]) * scale[j];
            double sum = held[i] + away * away;
            held[i] = gaps && value != value ? held[i] + offset[j] : sum;
        }
    }
    int64_t failed = 0;
    for (int i = 0; i < LANES && !gaps; i++) failed |= held[i] != held[i];
    for (int i = 0; i < LANES && !failed; i++) sums[i] = held[i];
    return !failed;
}

/* For two classes, turning a block would take longer than scoring it. Gives up at a gap. */
INLINE int sum_squares_of_two(Dense x, int64_t start, const double *mean, const double *scale,
                              Lanes *sums) {
    int64_t columns = x.columns, failed = 0;
    for (int64_t i = 0; i < MIN(LANES, x.rows - start); i++) {
        const double *row = (const double *)(x.data + (start + i) * x.row_stride);
        prefetch_row(x, start + i + 8);
        double one[4] = {0}, two[4] = {0};
        int64_t j = 0;
        for (; j + 4 <= columns; j += 4)
#pragma omp simd
            for (int lane = 0; lane < 4; lane++) {
                int64_t at = j + lane;
                double y = (row[at] - mean[at]) * scale[at];
                double z = (row[at] - mean[columns + at]) * scale[columns + at];
                one[lane] += y * y, two[lane] += z * z;
            }
        double first = (one[0] + one[2]) + (one[1] + one[3]);
        double second = (two[0] + two[2]) + (two[1] + two[3]);
        for (int rest = 0; rest < 3 && j < columns; rest++, j++) {
            double y = (row[j] - mean[j]) * scale[j];
            double z = (row[j] - mean[columns + j]) * scale[columns + j];
            first += y * y, second += z * z;
        }
        sums[0][i] = first, sums[1][i] = second;
        failed |= first != first || second != second;
    }
    return !failed;
}

/* Adds the sum of offset - ((x - mean) * scale)^2 over the present cells. A row whose best class
   is not above `floor` has lost the digits that tell classes apart: it is marked and left out. */
DISPATCHED int add_quadratic(Dense x, int64_t classes, const double *mean, const double *scale,
                             const double *offset, double floor, double *scores, uint8_t *distant) {
    void *memory = allocate(BLOCK + classes + classes / LANES + 2, sizeof(Lanes));
    if (!memory) return NO_MEMORY;
    Lanes *block = aligned(memory), *sums = block + BLOCK;
    double *offsets = sums[classes];
    for (int64_t k = 0; k < classes; k++) {
        offsets[k] = 0;
        for (int64_t j = 0; j < x.columns; j++) offsets[k] += offset[k * x.columns + j];
    }
    int met = 0, by_row = classes == 2 && x.type == OF_FLOAT64 && x.column_stride == 8;
    memset(sums, 0, (size_t)classes * sizeof(Lanes));
    for (int64_t start = 0; start < x.rows; start += LANES) {
        by_row = by_row && sum_squares_of_two(x, start, mean, scale, sums);
        if (!by_row) memset(sums, 0, (size_t)classes * sizeof(Lanes));
        Ahead ahead = rows_ahead(x, start + LANES, LANES, classes * x.columns);
        for (int64_t first = 0; first < x.columns && !by_row; first += BLOCK) {
            int64_t width = MIN(BLOCK, x.columns - first), gaps = 0;
            load_block(x, start, first, width, block);
#define ADD(gaps) \
    add_squares(block, width, mean + at, scale + at, offset + at, gaps, &ahead, sums[k])
            for (int64_t k = 0, at = first; k < classes; k++, at += x.columns)
                if ((gaps = gaps || !ADD(0))) ADD(1);
        }
        int64_t kept[LANES] = {0};
        for (int64_t k = 0; k < classes; k++)
            for (int i = 0; i < LANES; i++)
                kept[i] |= (sums[k][i] = offsets[k] - sums[k][i]) > floor;
        for (int64_t i = 0; i < MIN(LANES, x.rows - start); i++) {
            distant[start + i] = !kept[i];
            met |= !kept[i] * BEYOND;
            double *restrict row = scores + (start + i) * classes;
#define KEEP(first, width) for (int k = 0; k < width; k++) row[first + k] += sums[first + k][i]
            if (kept[i]) IN_BLOCKS(classes, KEEP)
        }
    }
    free(memory);
    return met;
}
