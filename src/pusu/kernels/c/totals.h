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
        else if (left == 5) { RUN(first, 5); first += 5; }    \
        else if (left == 4) { RUN(first, 4); first += 4; }    \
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

/* Where the width is no multiple of four, the last four overlap those before them. */
#define FOUR(values, k, width) (*(Four *)((values) + MIN(4 * (k), (width) - 4)))

INLINE void add_to_totals(Totals *totals, const double *values, double factor, const int width) {
    for (int k = 0; width >= 4 && 4 * k < width; k++)
        totals->fours[k] += factor * FOUR(values, k, width);
    if (width == 2 || width == 3) totals->two += factor * *(const Two *)values;
    if (width == 1 || width == 3) totals->one += factor * values[width - 1];
}

INLINE void store_totals(const Totals *totals, double *values, const int width) {
    for (int k = 0; width >= 4 && 4 * k < width; k++) FOUR(values, k, width) = totals->fours[k];
    if (width == 2 || width == 3) *(Two *)values = totals->two;
    if (width == 1 || width == 3) values[width - 1] = totals->one;
}

/* One store in place of four, which compilers do not find for themselves. */
INLINE void store_four(const double *four, double *values) {
    *(Four *)values = (Four){four[0], four[1], four[2], four[3]};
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

INLINE void store_four(const double *four, double *values) { memcpy(values, four, 32); }
#endif

INLINE void add_scaled(double *sums, const double *values, double factor, const int width) {
    Totals totals = NO_TOTALS;
    add_to_totals(&totals, sums, 1.0, width);
    add_to_totals(&totals, values, factor, width);
    store_totals(&totals, sums, width);
}

INLINE void add_totals_to(Totals *totals, double *scores, const int width) {
    add_to_totals(totals, scores, 1.0, width);
    store_totals(totals, scores, width);
}

/* Adds a factor times a row of a table to the scores of row `i`, for each of its columns `j`.
   Rows go a few at a time, which keeps each sum from waiting for the one before. */
#define ADD_ROWS(height, columns, classes, width, EACH_STEP, scores, FACTOR, TABLE_ROW)       \
    for (int64_t top = 0, together = width > 10 ? 2 : 4; top < height; top += together) {     \
        Totals totals[4] = {NO_TOTALS, NO_TOTALS, NO_TOTALS, NO_TOTALS};                      \
        for (int64_t j = 0; j < columns; j++) {                                               \
            EACH_STEP;                                                                        \
            for (int lane = 0; lane < together; lane++) {                                     \
                int64_t i = MIN(top + lane, height - 1);                                      \
                add_to_totals(totals + lane, TABLE_ROW, FACTOR, width);                       \
            }                                                                                 \
        }                                                                                     \
        for (int lane = 0; lane < together; lane++)                                           \
            if (top + lane < height)                                                          \
                add_totals_to(totals + lane, scores + (top + lane) * classes, width);         \
    }

/* The tile after the one at `start`, to be fetched while ADD_ROWS runs over all the classes. */
INLINE Ahead next_tile(Dense x, int64_t start, int64_t height, int64_t classes) {
    return rows_ahead(x, start + height, 4, x.columns * ((classes + 9) / 10));
}

#endif
