/* Counting, finding and summing the pairs of token and class that occur. */
#include "pairs.h"

#include "loops.h"

#define KEYS_AT_ONCE 64
#define GUESSES 4

/* The place of a key among the sorted `known`, or -1, by steps that double from a guess. */
INLINE int64_t find_near(const uint64_t *known, int64_t size, uint64_t key, int64_t guess) {
    int64_t low = guess, high = guess + 1;
    for (int64_t step = 1; low > 0 && known[low] > key; step *= 2) {
        high = low;
        low = MAX(low - step, 0);
    }
    for (int64_t step = 1; high < size && known[high] <= key; step *= 2) {
        low = high;
        high = MIN(high + step, size);
    }
    for (int64_t left = high - low; left > 1; left -= left / 2)
        low += known[low + left / 2] <= key ? left / 2 : 0;
    return known[low] == key ? low : -1;
}

/* Hashes are spread evenly, so the distance between two keys tells that between their places.
   Each guess is made for many keys in turn, which lets their reads from memory overlap. */
void find_keys(const uint64_t *known, int64_t size, const uint64_t *keys, int64_t count,
               int64_t *places) {
    if (!size) {
        for (int64_t i = 0; i < count; i++) places[i] = -1;
        return;
    }
    /* Halved, so that a difference of keys fits a signed number. */
    int64_t first_key = (int64_t)(known[0] >> 1), span = (int64_t)(known[size - 1] >> 1) - first_key;
    double places_per_key = (double)(size - 1) / (double)MAX(span, size);
    for (int64_t first = 0; first < count; first += KEYS_AT_ONCE) {
        int64_t last = MIN(first + KEYS_AT_ONCE, count);
        for (int64_t i = first; i < last; i++) places[i] = 0;
        for (int guess = 0; guess < GUESSES; guess++) {
            for (int64_t i = first; i < last; i++) {
                int64_t distance = (int64_t)(keys[i] >> 1) - (int64_t)(known[places[i]] >> 1);
                double place = (double)places[i] + 0.5 + (double)distance * places_per_key;
                places[i] = (int64_t)MIN(MAX(place, 0.0), (double)(size - 1));
                PREFETCH(known + places[i]);
            }
        }
        for (int64_t i = first; i < last; i++) places[i] = find_near(known, size, keys[i], places[i]);
    }
}

/* A token's pairs, from its place among those of all the tables. NULL where they are unsound. */
INLINE const Pairs *pairs_at(const Pairs *tables, int64_t table_count, int64_t place,
                             int64_t *start, int64_t *stop) {
    for (const Pairs *table = tables; table < tables + table_count; table++) {
        if (place < table->tokens) {
            *start = table->starts[place];
            *stop = table->starts[place + 1];
            return 0 <= *start && *start <= *stop && *stop <= table->stored ? table : NULL;
        }
        place -= table->tokens;
    }
    return NULL;
}

/* Called without `values`, it finds `starts`. Called again, it fills the rest. */
int take_pairs(const Pairs *tables, int64_t table_count, const int64_t *places, int64_t count,
               int64_t *starts, int32_t *classes, double *values) {
    int64_t filled = 0;
    for (int64_t i = 0; i < count; i++) {
        int64_t start = 0, stop = 0, coming = places[MIN(i + 16, count - 1)];
        if (coming >= 0 && coming < tables->tokens) PREFETCH(tables->starts + coming);
        coming = places[MIN(i + 8, count - 1)];
        if (values && coming >= 0 && coming < tables->tokens) {
            PREFETCH(tables->classes + tables->starts[coming]);
            PREFETCH(tables->values + tables->starts[coming]);
        }
        if (places[i] >= 0) {
            const Pairs *table = pairs_at(tables, table_count, places[i], &start, &stop);
            if (!table) return MALFORMED;
            for (int64_t pair = start; values && pair < stop; pair++) {
                classes[filled + pair - start] = table->classes[pair];
                values[filled + pair - start] = table->values[pair];
            }
        }
        filled += stop - start;
        starts[i + 1] = filled;
    }
    return 0;
}

INLINE double amount_at(Occurrences texts, int64_t at) {
    return texts.amounts ? texts.amounts[at] : 1.0;
}

INLINE int is_sound(Pairs table, int32_t token) {
    return table.starts[token] >= 0 && table.starts[token + 1] <= table.stored;
}

/* `order` lists the rows to count, sorted by class, so that a token's pairs come one by one.
   Called without `counts`, it finds `starts` and `occurrences`. Called again, it fills the rest. */
int count_pairs(Occurrences texts, const int64_t *order, int64_t count, const int32_t *codes,
                const double *weights, int64_t tokens, int64_t *starts, int32_t *occurrences,
                int32_t *classes, double *counts) {
    struct { int32_t last_class, pairs; } *seen = allocate(tokens, sizeof *seen);
    if (!seen) return NO_MEMORY;
    for (int64_t token = 0; token < tokens; token++) {
        seen[token].last_class = -1;
        seen[token].pairs = 0;
    }
    for (int64_t i = 0; i < count; i++) {
        int64_t row = order[i];
        int32_t code = codes[row];
        double weight = weights ? weights[row] : 1.0;
        for (int64_t at = texts.starts[row]; at < texts.starts[row + 1]; at++) {
            int32_t token = texts.ids[at];
            seen[token].pairs += seen[token].last_class != code;
            seen[token].last_class = code;
            if (counts) {
                int64_t pair = starts[token] + seen[token].pairs - 1;
                classes[pair] = code;
                counts[pair] += weight * amount_at(texts, at);
            } else {
                occurrences[token]++;
            }
        }
    }
    for (int64_t token = 0; !counts && token < tokens; token++)
        starts[token + 1] = starts[token] + seen[token].pairs;
    free(seen);
    return 0;
}

int add_pairs(Occurrences texts, Pairs table, int64_t classes, double *scores) {
    for (int64_t row = 0; row < texts.rows; row++, scores += classes) {
        for (int64_t at = texts.starts[row]; at < texts.starts[row + 1]; at++) {
            int32_t token = texts.ids[at];
            if (!is_sound(table, token)) return MALFORMED;
            double amount = amount_at(texts, at);
            for (int64_t pair = table.starts[token]; pair < table.starts[token + 1]; pair++) {
                uint32_t code = (uint32_t)table.classes[pair];
                if (RARELY(code >= classes)) return MALFORMED;
                scores[code] += amount * table.values[pair];
            }
        }
    }
    return 0;
}

/* For each occurrence and each of its row's `wanted` classes: that pair's place, or `stored`. */
int find_pairs(Occurrences texts, Pairs table, const int32_t *wanted, int64_t width,
               int32_t *places) {
    for (int64_t row = 0; row < texts.rows; row++, wanted += width) {
        for (int64_t at = texts.starts[row]; at < texts.starts[row + 1]; at++) {
            int32_t token = texts.ids[at];
            if (!is_sound(table, token)) return MALFORMED;
            int64_t first = table.starts[token], size = table.starts[token + 1] - first;
            for (int64_t j = 0; j < width; j++) {
                int64_t pair = first;
                for (int64_t left = size; left > 1; left -= left / 2)
                    pair += table.classes[pair + left / 2] <= wanted[j] ? left / 2 : 0;
                int occurs = size > 0 && table.classes[pair] == wanted[j];
                places[at * width + j] = (int32_t)(occurs ? pair : table.stored);
            }
        }
    }
    return 0;
}
