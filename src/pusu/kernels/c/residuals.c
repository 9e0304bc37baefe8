/* Dual coordinate ascent for the residuals of a text's tokens. twins/pairs.py has the formulas. */
#include "loops.h"
#include "pairs.h"

typedef struct {
    float of[FITS];
} Lanes;

#define EACH_FIT _Pragma("omp simd") for (int fit = 0; fit < FITS; fit++)

/* One text's sum of amount^power times its tokens' entries, for each rival. */
INLINE void sum_by_rival(Occurrences texts, int64_t row, const int32_t *rivals, int64_t width,
                         const Lanes *table, int power, Lanes *sums) {
    for (int64_t j = 0; j < width; j++) {
        Lanes sum = {{0}};
        for (int64_t at = texts.starts[row]; at < texts.starts[row + 1]; at++) {
            float amount = (float)texts.amounts[at];
            float factor = power == 2 ? amount * amount : amount;
            const Lanes *entry = table + rivals[at * width + j];
            EACH_FIT sum.of[fit] += factor * entry->of[fit];
        }
        sums[j] = sum;
    }
}

/* The level at which the shares max(goal - level, 0) / (1 + curvature) sum to 1. It starts too
   low, and each round drops a rival or ends (Michelot, 1986). */
INLINE Lanes level_of(const Lanes *goals, const Lanes *curvatures, int64_t width) {
    Lanes level;
    EACH_FIT level.of[fit] = -FLT_MAX;
    for (int64_t round = 0; round < width; round++) {
        Lanes total = {{0}}, slope = {{0}};
        for (int64_t j = 0; j < width; j++) {
            EACH_FIT {
                float give = 1 / (1 + curvatures[j].of[fit]);
                give = goals[j].of[fit] >= level.of[fit] ? give : 0;
                total.of[fit] += give * goals[j].of[fit];
                slope.of[fit] += give;
            }
        }
        EACH_FIT level.of[fit] = (total.of[fit] - 1) / slope.of[fit];
    }
    return level;
}

DISPATCHED int fit_residuals(Occurrences texts, const int32_t *rivals, int64_t width,
                             const float *weights, const int64_t *visits, int64_t visit_count,
                             const float *variances, float *table) {
    const Lanes *prior = (const Lanes *)variances;
    Lanes *residuals = (Lanes *)table;
    Lanes *duals = calloc((size_t)(2 * texts.rows * width + 1), sizeof(Lanes));
    if (!duals) return NO_MEMORY;
    Lanes *curvatures = duals + texts.rows * width;
    for (int64_t row = 0; row < texts.rows; row++) {
        Lanes *curvature = curvatures + row * width;
        sum_by_rival(texts, row, rivals, width, prior, 2, curvature);
        for (int64_t j = 0; j < width; j++)
            EACH_FIT curvature[j].of[fit] *= weights[row * FITS + fit];
    }
    for (int64_t visit = 0; visit < visit_count; visit++) {
        int64_t row = visits[visit];
        Lanes *errors = duals + row * width, *curvature = curvatures + row * width;
        Lanes goals[MOST_RIVALS];
        sum_by_rival(texts, row, rivals, width, residuals, 1, goals);
        for (int64_t j = 0; j < width; j++)
            EACH_FIT goals[j].of[fit] += curvature[j].of[fit] * ((j == 0) - errors[j].of[fit]);
        Lanes level = level_of(goals, curvature, width);
        for (int64_t j = 0; j < width; j++) {
            Lanes step;
            int moves = 0;
            EACH_FIT {
                float excess = MAX(goals[j].of[fit] - level.of[fit], 0);
                float error = (j == 0) - excess / (1 + curvature[j].of[fit]);
                step.of[fit] = weights[row * FITS + fit] * (error - errors[j].of[fit]);
                errors[j].of[fit] = error;
            }
            for (int fit = 0; fit < FITS; fit++) moves |= step.of[fit] != 0;
            for (int64_t at = texts.starts[row]; moves && at < texts.starts[row + 1]; at++) {
                int32_t pair = rivals[at * width + j];
                float amount = (float)texts.amounts[at];
                EACH_FIT residuals[pair].of[fit] += amount * step.of[fit] * prior[pair].of[fit];
            }
        }
    }
    free(duals);
    return 0;
}
