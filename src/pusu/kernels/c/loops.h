/* What the loops share: dispatch by processor, and reading any matrix a tile at a time. */
#ifndef PUSU_LOOPS_H
#define PUSU_LOOPS_H

#include <float.h>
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
#define RARELY(condition) __builtin_expect(!!(condition), 0)
#else
#define INLINE static __forceinline
#define PREFETCH(address) ((void)0)
#define RARELY(condition) (condition)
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

/* The address is worked out as an integer, because it may lie outside the array. */
INLINE void prefetch_at(const void *array, int64_t bytes) {
    PREFETCH((const void *)((uintptr_t)array + (uintptr_t)bytes));
}

/* The processor's own fetching stops at each page, and idles while a tile is worked on. */
INLINE void prefetch_row(Dense x, int64_t row) {
    if (row >= x.rows || x.column_stride > 8 || x.column_stride < 0) return;
    for (int64_t at = 0; at < MIN(x.columns * x.column_stride, 1024); at += 64)
        PREFETCH(x.data + row * x.row_stride + at);
}

/* Rows to fetch a little at each step of a long loop. A burst of prefetches would stall it. */
typedef struct {
    uintptr_t address, step;
} Ahead;

INLINE Ahead rows_ahead(Dense x, int64_t start, int64_t height, int64_t steps) {
    int64_t bytes = x.row_stride > x.column_stride ? height * x.row_stride : 0;
    uintptr_t address = (uintptr_t)x.data + (uintptr_t)(start * x.row_stride);
    return (Ahead){address, (uintptr_t)MIN(bytes / MAX(steps, 1) + 1, 64)};
}

INLINE void fetch_ahead(Ahead *ahead) { PREFETCH((const void *)(ahead->address += ahead->step)); }

/* The top bit is set if the value has a minus sign, or is infinite or NaN. */
INLINE uint64_t oddness(double value) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits | (bits + ((uint64_t)1 << 52));
}

INLINE int flags_of(double value) {
    return (value < 0) * NEGATIVE | (value != value) * MISSING |
           (fabs(value) == INFINITY) * NOT_FINITE;
}

/* A missing value counts as 0. A threshold other than NaN makes 1 of what is above it. */
INLINE double as_count(double value, double threshold) {
    if (threshold == threshold) return value > threshold ? 1.0 : 0.0;
    return value == value ? value : 0.0;
}

/* The values as counts: where they are, if they need no change, or else in `clean`. */
INLINE const double *clean_counts(const double *raw, int64_t count, double threshold,
                                  double *clean, int *met) {
    uint64_t odd = 0;
    /* One pass can both check and cut, unless it would overwrite values that need flags. */
    int at_once = threshold == threshold && raw != clean;
    for (int64_t i = 0; i < count; i++) {
        odd |= oddness(raw[i]);
        if (at_once) clean[i] = raw[i] > threshold ? 1.0 : 0.0;
    }
    odd >>= 63;
    if (odd) {
        int64_t flags = 0;
        for (int64_t i = 0; i < count; i++) flags |= flags_of(raw[i]);
        *met |= (int)flags;
    }
    if (at_once) return clean;
    if (!odd && threshold != threshold) return raw;
    for (int64_t i = 0; i < count; i++) clean[i] = as_count(raw[i], threshold);
    return clean;
}

#endif
