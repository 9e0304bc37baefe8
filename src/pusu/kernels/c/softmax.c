/* Scores to probabilities, in place. */
#include "loops.h"

#define TILE_CELLS 1024

/* exp(x) for x <= 0 to within two units in the last place, in a form that vectorises.
   Results below 1e-307 are 0. */
INLINE double exp_of_negative(double x) {
    const double rounder = 6755399441055744.0; /* 1.5 * 2^52: adding it rounds to a whole number */
    double bounded = x < -707.0 ? -707.0 : x;
    double shifted = bounded * 1.4426950408889634 + rounder, halvings = shifted - rounder;
    double r = (bounded - halvings * 6.93147180369123816490e-01) -
               halvings * 1.90821492927058770002e-10;
    double series = 1.0 / 6227020800;
    series = series * r + 1.0 / 479001600;
    series = series * r + 1.0 / 39916800;
    series = series * r + 1.0 / 3628800;
    series = series * r + 1.0 / 362880;
    series = series * r + 1.0 / 40320;
    series = series * r + 1.0 / 5040;
    series = series * r + 1.0 / 720;
    series = series * r + 1.0 / 120;
    series = series * r + 1.0 / 24;
    series = series * r + 1.0 / 6;
    series = series * r + 0.5;
    series = series * r + 1.0;
    series = series * r + 1.0;
    uint64_t bits;
    double power;
    memcpy(&bits, &shifted, 8);
    bits = (bits + 1023) << 52;
    memcpy(&power, &bits, 8);
    return x < -707.0 ? 0.0 : series * power;
}

INLINE int64_t softmax_tile(double *restrict scores, int64_t rows, const int64_t classes) {
    int64_t hopeless = 0;
    for (int64_t i = 0; i < rows; i++) {
        double *row = scores + i * classes, top = row[0];
        for (int64_t k = 1; k < classes; k++) top = row[k] > top ? row[k] : top;
        for (int64_t k = 0; k < classes; k++) row[k] -= top;
    }
    for (int64_t i = 0; i < rows * classes; i++) scores[i] = exp_of_negative(scores[i]);
    for (int64_t i = 0; i < rows; i++) {
        double *row = scores + i * classes, total = 0;
        for (int64_t k = 0; k < classes; k++) total += row[k];
        hopeless += total != total;
        for (int64_t k = 0; k < classes; k++) row[k] /= total;
    }
    return hopeless;
}

DISPATCHED int64_t softmax(double *scores, int64_t rows, int64_t classes) {
    int64_t most = MAX(TILE_CELLS / classes, 1), hopeless = 0;
    for (int64_t start = 0; start < rows; start += most) {
        double *tile = scores + start * classes;
        int64_t height = MIN(most, rows - start);
        /* Two classes are the common case, and a constant lets the rows be vectorised. */
        hopeless += classes == 2 ? softmax_tile(tile, height, 2)
                                 : softmax_tile(tile, height, classes);
    }
    return hopeless;
}
