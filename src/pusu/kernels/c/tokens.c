/* Texts to bags of n-grams. A token is known by a 64-bit key, which model files hold: neither
   the cutting nor the keys may change without a new tokeniser version. */
#include "loops.h"
#include "texts.h"

#define FNV_START 0xCBF29CE484222325u
#define FNV_PRIME 0x100000001B3u
#define LONGEST_GRAM 3
#define LONGEST_CHAR_GRAM 5

struct TokenSlot {
    uint64_t key; /* 0 in an empty slot */
    int32_t id, last_row;
};

/* A word, or one character with its marks. */
typedef struct {
    uint64_t hash;
    int64_t start;
} Unit;

INLINE uint64_t mix(uint64_t hash) {
    hash = (hash ^ hash >> 32) * 0x9E3779B97F4A7C15u;
    return hash ^ hash >> 29;
}

INLINE uint8_t lower(uint8_t byte) { return byte >= 'A' && byte <= 'Z' ? byte + 32 : byte; }

/* The role and the size of the character at `at`. A byte that is not UTF-8 is a space. */
INLINE int role_at(const uint8_t *data, int64_t at, int64_t end, const uint8_t *roles, int *size) {
    uint32_t point = data[at];
    *size = 1;
    if (point < 0x80) return roles[point];
    int length = point >= 0xF0 ? 4 : point >= 0xE0 ? 3 : 2;
    if (point < 0xC2 || point > 0xF4 || length > end - at) return SPACE;
    point &= 0x7Fu >> length;
    for (int i = 1; i < length; i++) {
        if ((data[at + i] & 0xC0) != 0x80) return SPACE;
        point = point << 6 | (data[at + i] & 0x3Fu);
    }
    uint32_t least = length == 4 ? 0x10000 : length == 3 ? 0x800 : 0x80; /* below is overlong */
    if (point < least || point > 0x10FFFF) return SPACE;
    *size = length;
    return roles[point];
}

INLINE struct TokenSlot *find(struct TokenSlot *slots, int64_t capacity, uint64_t key) {
    for (uint64_t at = key >> 24;; at++) {
        struct TokenSlot *slot = slots + (at & (uint64_t)(capacity - 1));
        if (slot->key == key || !slot->key) return slot;
    }
}

static int grow_slots(Bag *bag) {
    int64_t capacity = MAX(1024, bag->capacity * 4);
    struct TokenSlot *slots = calloc((size_t)capacity, sizeof *slots);
    Token *tokens = realloc(bag->tokens, (size_t)capacity / 2 * sizeof *tokens);
    if (tokens) bag->tokens = tokens;
    if (!slots || !tokens || capacity > INT32_MAX) {
        free(slots);
        return -1;
    }
    for (int64_t at = 0; at < bag->capacity; at++)
        if (bag->slots[at].key) *find(slots, capacity, bag->slots[at].key) = bag->slots[at];
    free(bag->slots);
    bag->slots = slots;
    bag->capacity = capacity;
    return 0;
}

/* Tokens wait in a queue while their slots are fetched from memory. */
#define QUEUE 64
typedef struct {
    Token tokens[QUEUE + LONGEST_CHAR_GRAM];
    int count;
} Queue;

INLINE int flush(Queue *queue, Bag *bag, int32_t row, int binary) {
    if ((bag->distinct + queue->count) * 2 > bag->capacity && grow_slots(bag)) return -1;
    if (bag->occurrences + queue->count > bag->room) {
        bag->room = MAX(1024, bag->room * 2);
        int32_t *ids = realloc(bag->ids, (size_t)bag->room * sizeof *ids);
        if (!ids) return -1;
        bag->ids = ids;
    }
    int64_t occurrences = bag->occurrences;
    for (int i = 0; i < queue->count; i++) {
        struct TokenSlot *slot = find(bag->slots, bag->capacity, queue->tokens[i].key);
        if (!slot->key) {
            *slot = (struct TokenSlot){queue->tokens[i].key, (int32_t)bag->distinct, -1};
            bag->tokens[bag->distinct++] = queue->tokens[i];
        }
        bag->ids[occurrences] = slot->id;
        occurrences += !(binary & (slot->last_row == row));
        slot->last_row = row;
    }
    bag->occurrences = occurrences;
    queue->count = 0;
    return 0;
}

/* The two lowest bits of a key are the number of its units, or 0 for a character n-gram. */
INLINE void enqueue(Queue *queue, const Bag *bag, uint64_t hash, int units, int64_t start,
                    int64_t stop) {
    uint64_t key = (hash & ~(uint64_t)3) | (uint64_t)units;
    PREFETCH(bag->slots + (key >> 24 & (uint64_t)(bag->capacity - 1)));
    queue->tokens[queue->count++] = (Token){key, start, stop};
}

/* The character n-grams of a word with a space on either side, from two characters up. The next
   two bits of such a key are its length less two, and the bit above them keeps it from being 0. */
static int cut_word(const uint8_t *data, int64_t start, int64_t stop, Cutting cutting,
                    Queue *queue, Bag *bag, int32_t row) {
    /* grams[n] is the last n + 1 characters */
    Unit grams[LONGEST_CHAR_GRAM] = {{(FNV_START ^ ' ') * FNV_PRIME, start}};
    int count = 1;
    for (int64_t at = start; at <= stop;) {
        count = MIN(count + 1, MIN(cutting.char_grams, LONGEST_CHAR_GRAM));
        for (int n = count - 1; n > 0; n--) grams[n] = grams[n - 1];
        grams[0] = (Unit){FNV_START, at};
        do {
            uint8_t byte = at < stop ? lower(data[at]) : ' ';
            for (int n = 0; n < count; n++) grams[n].hash = (grams[n].hash ^ byte) * FNV_PRIME;
        } while (++at < stop && (data[at] & 0xC0) == 0x80);
        if (queue->count >= QUEUE && flush(queue, bag, row, cutting.binary)) return -1;
        for (int n = 1; n < count; n++) {
            uint64_t hash = (mix(grams[n].hash) & ~(uint64_t)15) | 16 | (uint64_t)(n - 1) << 2;
            enqueue(queue, bag, hash, 0, grams[n].start, MIN(at, stop));
        }
    }
    return 0;
}

int tokenize(const uint8_t *data, const int64_t *offsets, int64_t rows, const uint8_t *roles,
             Cutting cutting, Bag *bag, int64_t *starts) {
    uint8_t ascii_letter[256] = {0};
    for (int byte = 0; byte < 128; byte++)
        if (roles[byte] == LETTER) ascii_letter[byte] = lower((uint8_t)byte);
    Queue queue = {.count = 0};
    if (grow_slots(bag)) return -1;
    starts[0] = 0;
    for (int64_t row = 0; row < rows; row++) {
        Unit grams[LONGEST_GRAM] = {{0, 0}}; /* grams[n] is the last n + 1 units */
        int64_t at = offsets[row], end = offsets[row + 1], units = 0, solos = 0;
        while (at < end) {
            int size, role = role_at(data, at, end, roles, &size);
            if (role <= SPACE || role == MARK || (role == PUNCTUATION && !cutting.punctuation)) {
                at += size;
                solos = 0;
                continue;
            }
            int64_t start = at;
            uint64_t hash = FNV_START;
            if (!ascii_letter[data[at]])
                while (size--) hash = (hash ^ data[at++]) * FNV_PRIME;
            while (at < end) {
                if (role == LETTER)
                    while (at < end && ascii_letter[data[at]])
                        hash = (hash ^ ascii_letter[data[at++]]) * FNV_PRIME;
                if (at == end || data[at] < 0x80) break;
                int next = role_at(data, at, end, roles, &size);
                if (next != MARK && !(next == LETTER && role == LETTER)) break;
                while (size--) hash = (hash ^ data[at++]) * FNV_PRIME;
            }
            hash = mix(hash);
            units++;
            solos = role == SOLO ? solos + 1 : 0;
            int64_t longest = MAX(MIN(units, cutting.word_grams), MIN(solos, cutting.solo_grams));
            longest = MIN(longest, LONGEST_GRAM);
            for (int64_t n = longest - 1; n > 0; n--)
                grams[n] = (Unit){mix(grams[n - 1].hash * FNV_PRIME + hash), grams[n - 1].start};
            grams[0] = (Unit){hash, start};
            for (int n = 0; n < longest; n++)
                enqueue(&queue, bag, grams[n].hash, n + 1, grams[n].start, at);
            if (role == LETTER && cutting.char_grams &&
                cut_word(data, start, at, cutting, &queue, bag, (int32_t)row))
                return -1;
            if (queue.count >= QUEUE && flush(&queue, bag, (int32_t)row, cutting.binary)) return -1;
        }
        if (flush(&queue, bag, (int32_t)row, cutting.binary)) return -1;
        starts[row + 1] = bag->occurrences;
    }
    return 0;
}

void free_bag(Bag *bag) {
    free(bag->tokens);
    free(bag->ids);
    free(bag->slots);
}

/* Writes the first `width` bytes of each token, in lower case, into zeroed `spellings`. */
void spell_tokens(const uint8_t *data, const Token *tokens, int64_t count, int64_t width,
                  uint8_t *spellings) {
    for (int64_t i = 0; i < count; i++) {
        int64_t size = MIN(width, tokens[i].stop - tokens[i].start);
        for (int64_t at = 0; at < size; at++)
            spellings[i * width + at] = lower(data[tokens[i].start + at]);
    }
}
