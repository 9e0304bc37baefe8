/* What the loops share: dispatch by processor, and reading any matrix a tile at a time. */
#ifndef PUSU_LOOPS_H
#define PUSU_LOOPS_H

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "kernels.h"

/* The loader picks a version by processor. Elsewhere the baseline is built, such as Arm's NEON. */
#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__) && __GNUC__ >= 12
#define DISPATCHED __attribute__((target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default")))
#elif defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__)
#define DISPATCHED __attribute__((target_clones("avx2", "default")))
#else
#define DISPATCHED
#endif

#ifdef __GNUC__
#define INLINE static inline __attribute__((always_inline))
#define PREFETCH(address) __builtin_prefetch(address)
#else
#define INLINE static __forceinline
#define PREFETCH(address) ((void)0)
#endif

#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))

#define WITH_TYPE(type, RUN)              \
    switch (type) {                       \
    case OF_FLOAT64: RUN(double); break;  \
    case OF_FLOAT32: RUN(float); break;   \
    case OF_INT64: RUN(int64_t); break;   \
    case OF_INT32: RUN(int32_t); break;   \
    case OF_UINT8: RUN(uint8_t); break;   \
    }

/* Runs RUN(first, width) over the classes with constant widths, so that sums stay in registers. */
#define WIDEST 20
#define IN_CLASS_BLOCKS(classes, RUN)                         \
    for (int64_t first = 0; first < (classes);) {             \
        int64_t left = (classes) - first;                     \
        if (left == 2) { RUN(first, 2); first += 2; }         \
        else if (left >= 20) { RUN(first, 20); first += 20; } \
        else if (left >= 16) { RUN(first, 16); first += 16; } \
        else if (left >= 10) { RUN(first, 10); first += 10; } \
        else if (left >= 8) { RUN(first, 8); first += 8; }    \
        else if (left >= 4) { RUN(first, 4); first += 4; }    \
        else if (left == 3) { RUN(first, 3); first += 3; }    \
        else { RUN(first, 1); first += 1; }                   \
    }

INLINE int is_counted(Labels labels, int64_t row) {
    return (uint64_t)(int64_t)labels.codes[row] < (uint64_t)labels.classes &&
           (!labels.weights || labels.weights[row] != 0);
}

/* A tile fits the first cache, and has rows enough to use whole cache lines of a column. */
INLINE int64_t tile_height(Dense x) {
    int64_t height = 2048 / MAX(x.columns, 1);
    return MAX(MIN(MAX(height, 16), x.rows), 1);
}

INLINE void *allocate(int64_t count, size_t size) { return malloc((size_t)MAX(count, 1) * size); }

/* Runs a statement for each `value` of a tile, at row `i` and column `j`, in memory's order. */
#define EACH_IN_TILE(T, x, start, height, ...)                                            \
    if (x.column_stride == sizeof(T)) {                                                   \
        for (int64_t i = 0; i < height; i++) {                                            \
            const T *restrict row = (const T *)(x.data + (start + i) * x.row_stride);     \
            for (int64_t j = 0; j < x.columns; j++) { T value = row[j]; __VA_ARGS__; }    \
        }                                                                                 \
    } else {                                                                              \
        for (int64_t j = 0; j < x.columns; j++) {                                         \
            const char *column = x.data + start * x.row_stride + j * x.column_stride;     \
            for (int64_t i = 0; i < height; i++) {                                        \
                T value = *(const T *)(column + i * x.row_stride);                        \
                __VA_ARGS__;                                                              \
            }                                                                             \
        }                                                                                 \
    }

/* Copies counts with missing ones as 0 and the threshold applied. `clean` may be `raw`. */
INLINE int clean_counts(const double *raw, int64_t count, double threshold, double *clean) {
    int64_t met = 0;
    int binary = threshold == threshold;
#pragma omp simd reduction(| : met)
    for (int64_t i = 0; i < count; i++) {
        double value = raw[i];
        met |= (int64_t)(value < 0) * NEGATIVE | (int64_t)(value != value) * MISSING |
               (int64_t)(fabs(value) == INFINITY) * NOT_FINITE;
        clean[i] = binary ? (value > threshold ? 1.0 : 0.0) : (value == value ? value : 0.0);
    }
    return (int)met;
}

#endif
