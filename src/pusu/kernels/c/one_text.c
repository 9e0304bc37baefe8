/* One text's sums, from its bytes to its evidence, with no array in between. */
#include "loops.h"
#include "pairs.h"

/* What is known of each of the text's distinct tokens. */
typedef struct {
    double amount;
    const Pairs *table; /* the newest that has it, or NULL */
    int64_t start, stop;
} Entry;

/* Points the entries of the tokens that a run has to their pairs there. */
static int look_up(const TokenRun *run, const uint64_t *keys, int64_t count, int64_t *places,
                   Entry *entries) {
    const Pairs *table = &run->pairs;
    find_keys(run->keys, table->tokens, keys, count, places);
    for (int64_t i = 0; i < count; i++) {
        if (places[i] < 0) continue;
        int64_t start = table->starts[places[i]], stop = table->starts[places[i] + 1];
        if (start < 0 || start > stop || stop > table->stored) return MALFORMED;
        PREFETCH(table->classes + start);
        PREFETCH(table->values + start);
        entries[i] = (Entry){entries[i].amount, table, start, stop};
    }
    return 0;
}

static int add_entries(const TokenPlan *plan, const uint64_t *keys, int64_t count, int64_t *places,
                       Entry *entries, double *sums) {
    int64_t classes = plan->classes;
    for (int64_t run = 0; run < plan->run_count; run++)
        if (look_up(plan->runs + run, keys, count, places, entries)) return MALFORMED;
    for (Entry *entry = entries; entry < entries + count; entry++) {
        double total = 0;
        for (int64_t pair = entry->start; pair < entry->stop; pair++)
            total += entry->table->values[pair] * plan->unit;
        int64_t band = 0;
        for (int64_t at = 0; at < plan->band_count; at++) band += plan->bands[at] <= total;
        int64_t kind = (int64_t)(keys[entry - entries] & 3);
        double weight = entry->amount * plan->weights[kind * (plan->band_count + 1) + band];
        for (int64_t pair = entry->start; weight && pair < entry->stop; pair++) {
            uint32_t code = (uint32_t)entry->table->classes[pair];
            if (code >= classes) return MALFORMED;
            sums[code] += weight * log(1 + entry->table->values[pair] * plan->scales[code]);
        }
        sums[2 * classes] += total > 0 ? entry->amount : 0;
        entry->start = entry->stop = 0;
    }

    if (look_up(&plan->residuals, keys, count, places, entries)) return MALFORMED;
    for (const Entry *entry = entries; entry < entries + count; entry++) {
        for (int64_t pair = entry->start; pair < entry->stop; pair++) {
            uint32_t code = (uint32_t)entry->table->classes[pair];
            if (code >= classes) return MALFORMED;
            sums[classes + code] += entry->amount * entry->table->values[pair];
        }
    }
    return 0;
}

int sum_one_text(const uint8_t *data, int64_t size, const uint8_t *roles, Cutting cutting,
                 const TokenPlan *plan, double *sums) {
    Bag bag = {0};
    int64_t offsets[2] = {0, size}, starts[2];
    int failed = tokenize(data, offsets, 1, roles, cutting, &bag, starts);
    Entry *entries = calloc((size_t)bag.distinct + 1, sizeof *entries);
    uint64_t *keys = allocate(bag.distinct, sizeof *keys);
    int64_t *places = allocate(bag.distinct, sizeof *places);
    int met = NO_MEMORY;
    if (!failed && entries && keys && places) {
        for (int64_t i = 0; i < bag.distinct; i++) keys[i] = bag.tokens[i].key;
        for (int64_t at = 0; at < bag.occurrences; at++) entries[bag.ids[at]].amount++;
        memset(sums, 0, (size_t)(2 * plan->classes + 1) * sizeof *sums);
        sums[2 * plan->classes + 1] = (double)bag.occurrences;
        met = add_entries(plan, keys, bag.distinct, places, entries, sums);
    }
    free(places);
    free(keys);
    free(entries);
    free_bag(&bag);
    return met;
}
