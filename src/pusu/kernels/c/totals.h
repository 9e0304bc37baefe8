/* Running totals for a block of classes, held in registers. Compilers keep a plain array in
   memory, which made looking up three times as slow. */
#ifndef PUSU_TOTALS_H
#define PUSU_TOTALS_H

#include "loops.h"

#define WIDEST 20
#define NARROW 4 /* so few classes take two sets of totals, or each sum waits for the last */

/* Runs RUN(first, width) over so many classes or columns, with constant widths. */
#define IN_BLOCKS(count, RUN)                                 \
    for (int64_t first = 0; first < (count);) {               \
        int64_t left = (count) - first;                       \
        if (left == 2) { RUN(first, 2); first += 2; }         \
        else if (left >= 20) { RUN(first, 20); first += 20; } \
        else if (left >= 10) { RUN(first, 10); first += 10; } \
        else if (left >= 6) { RUN(first, 6); first += 6; }    \
        else if (left >= 4) { RUN(first, 4); first += 4; }    \
        else if (left == 3) { RUN(first, 3); first += 3; }    \
        else { RUN(first, 1); first += 1; }                   \
    }

#ifdef __GNUC__
typedef double Four __attribute__((vector_size(32), aligned(8), may_alias));
typedef double Two __attribute__((vector_size(16), aligned(8), may_alias));
typedef struct {
    Four fours[WIDEST / 4];
    Two two;
    double one;
} Totals;
#define NO_TOTALS {{{0}}, {0}, 0}

INLINE void add_to_totals(Totals *totals, const double *values, double factor, const int width) {
    for (int k = 0; k < width / 4; k++) totals->fours[k] += factor * ((const Four *)values)[k];
    if (width & 2) totals->two += factor * *(const Two *)(values + (width & ~3));
    if (width & 1) totals->one += factor * values[width - 1];
}

INLINE void store_totals(const Totals *totals, double *values, const int width) {
    for (int k = 0; k < width / 4; k++) ((Four *)values)[k] = totals->fours[k];
    if (width & 2) *(Two *)(values + (width & ~3)) = totals->two;
    if (width & 1) values[width - 1] = totals->one;
}
#else
typedef struct {
    double all[WIDEST];
} Totals;
#define NO_TOTALS {{0}}

INLINE void add_to_totals(Totals *totals, const double *values, double factor, const int width) {
    for (int k = 0; k < width; k++) totals->all[k] += factor * values[k];
}

INLINE void store_totals(const Totals *totals, double *values, const int width) {
    memcpy(values, totals->all, (size_t)width * sizeof(double));
}
#endif

INLINE void add_scaled(double *sums, const double *values, double factor, const int width) {
    Totals totals = NO_TOTALS;
    add_to_totals(&totals, sums, 1.0, width);
    add_to_totals(&totals, values, factor, width);
    store_totals(&totals, sums, width);
}

INLINE void hand_over(Totals *even, const Totals *odd, double *scores, const int width) {
    double others[WIDEST];
    if (width <= NARROW) {
        store_totals(odd, others, width);
        add_to_totals(even, others, 1.0, width);
    }
    add_to_totals(even, scores, 1.0, width);
    store_totals(even, scores, width);
}

#endif
