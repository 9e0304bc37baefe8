/* Tables of tokens by classes that hold only the pairs that occur. */
#ifndef PUSU_PAIRS_H
#define PUSU_PAIRS_H

#include <stdint.h>

#include "texts.h"

/* Token t has the pairs from starts[t] to below starts[t + 1], in order of class. */
typedef struct {
    const int64_t *starts; /* tokens + 1 */
    const int32_t *classes;
    const double *values;
    int64_t tokens, stored;
} Pairs;

/* Text i has the tokens ids[starts[i]] to below ids[starts[i + 1]]. The binding checks both. */
typedef struct {
    const int64_t *starts; /* rows + 1 */
    const int32_t *ids;
    const double *amounts; /* NULL if each is 1 */
    int64_t rows;
} Occurrences;

#define FITS 8 /* so many fits are made side by side, each in one lane of a vector */
#define MOST_RIVALS 16

/* pairs.c. Functions that return int give 0, MALFORMED or NO_MEMORY. */
void find_keys(const uint64_t *known, int64_t size, const uint64_t *keys, int64_t count,
               int64_t *places);
int take_pairs(const Pairs *tables, int64_t table_count, const int64_t *places, int64_t count,
               int64_t *starts, int32_t *classes, double *values);
int count_pairs(Occurrences texts, const int64_t *order, int64_t count, const int32_t *codes,
                const double *weights, int64_t tokens, int64_t *starts, int32_t *occurrences,
                int32_t *classes, double *counts);
int add_pairs(Occurrences texts, Pairs table, int64_t classes, double *scores);
int find_pairs(Occurrences texts, Pairs table, const int32_t *wanted, int64_t width,
               int32_t *places);

/* residuals.c. `rivals` is occurrences by `width`, and `variances` and `table` pairs by FITS. */
int fit_residuals(Occurrences texts, const int32_t *rivals, int64_t width, const float *weights,
                  const int64_t *visits, int64_t visit_count, const float *variances,
                  float *table);

/* Tokens sorted by key, with their pairs. */
typedef struct {
    const uint64_t *keys;
    Pairs pairs;
} TokenRun;

/* TextPlan in twins/pairs.py describes these. */
typedef struct {
    const TokenRun *runs;
    int64_t run_count, classes;
    const double *scales, *weights, *bands;
    int64_t band_count;
    double unit;
    TokenRun residuals;
} TokenPlan;

/* one_text.c. `sums` is the counts' evidence by class, then the residuals', then two more: the
   number of known tokens, and that of all. */
int sum_one_text(const uint8_t *data, int64_t size, const uint8_t *roles, Cutting cutting,
                 const TokenPlan *plan, double *sums);

#endif
