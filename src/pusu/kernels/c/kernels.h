/* The hot loops. None touches Python, and each checks every index that a user can supply.
   Windows' headers claim INT32, INT64, UINT8, INFINITE, near and far: keep clear of them. */
#ifndef PUSU_KERNELS_H
#define PUSU_KERNELS_H

#include <stdint.h>

/* What a kernel met in its input, or-ed together. Flag in flags.py has the same values. */
enum {
    NEGATIVE = 1,
    MISSING = 2,
    NOT_FINITE = 4,
    FRACTION = 8,
    BEYOND = 16,
    MALFORMED = 32,
    NO_MEMORY = 64
};

typedef enum { OF_FLOAT64, OF_FLOAT32, OF_INT64, OF_INT32, OF_UINT8 } Type;

typedef struct {
    const char *data;
    Type type;
    int64_t rows, columns;
    int64_t row_stride, column_stride; /* in bytes */
} Dense;

typedef struct {
    const void *values, *indices;
    Type value_type, index_type;
    const int64_t *starts; /* rows + 1 */
    int64_t rows, columns, stored;
} Sparse;

/* A row whose code is not a class is skipped. `weights` may be NULL. */
typedef struct {
    const int32_t *codes;
    const double *weights;
    int64_t classes;
} Labels;

/* How the bins of variables make those of grids. Crossing in plans.py describes the arrays. */
typedef struct {
    const int32_t *maps, *map_starts, *mapped, *sources, *strides;
    int64_t map_count, grids, depth;
} Crossing;

/* dense.c and scores.c. Parameters and sums are classes by columns, but `slope` is columns by
   classes. Scores are rows by classes.
   A threshold other than NaN turns each value into 1 if it is above it, else 0. */
int sum_moments(Dense x, Labels labels, double *weight, double *shift, double *sum,
                double *squares);
int sum_dense(Dense x, Labels labels, double threshold, double *sums);
int add_quadratic(Dense x, int64_t classes, const double *mean, const double *scale,
                  const double *offset, double floor, double *scores, uint8_t *distant);
int add_dense(Dense x, int64_t classes, const double *slope, double threshold, double *scores);

/* sparse.c. `slope` is columns by classes. */
int sum_sparse(Sparse x, const int64_t *rows, int64_t count, const double *weights,
               double threshold, double *sums);
int add_sparse(Sparse x, int64_t classes, const double *slope, double threshold, double *scores);
int find_repeats(Sparse x, int *found);

/* cells.c. Column j holds cells from 0 to below starts[j + 1] - starts[j]. Tables are cells by
   classes, with one last row that stands for every value outside its column's range. */
int count_cells(Dense cells, const int64_t *starts, Labels labels, double *counts);
int add_lookups(Dense cells, const int64_t *starts, int64_t classes, const double *table,
                double *scores);
void sum_by_bin(const int32_t *bins, int64_t terms, int64_t rows, const int64_t *starts,
                int64_t width, const double *values, double *sums);
int find_bins(const double *values, int64_t count, const double *edges, int64_t edge_count,
              int32_t *bins);

/* crossing.c. `fine` is variables by rows, and `bins` grids by rows. The table is as above. */
void map_codes(const int32_t *codes, int64_t count, const int32_t *map, int64_t size,
               int32_t *mapped);
int cross_bins(const int32_t *fine, int64_t rows, Crossing crossing, int32_t *bins);
int add_crossed(const int32_t *fine, int64_t rows, Crossing crossing, const int64_t *starts,
                int64_t classes, const double *table, double *scores);

/* softmax.c. Returns how many rows have no finite largest score; those become NaN. */
int64_t softmax(double *scores, int64_t rows, int64_t classes);
void spread_row(const double *values, int add, double *scores, int64_t rows, int64_t classes);
int average_softmax(Dense bins, Dense unknown, int64_t size, const double *logs, int64_t log_rows,
                    const double *moments, int64_t classes, double *scores);

#endif
