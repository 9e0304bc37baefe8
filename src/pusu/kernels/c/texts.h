/* Reading Arrow strings, finding the distinct ones, and cutting them into tokens. */
#ifndef PUSU_TEXTS_H
#define PUSU_TEXTS_H

#include <stdint.h>

/* Arrow's C data interface, whose layout is fixed by its specification. */
typedef struct ArrowSchema {
    const char *format, *name, *metadata;
    int64_t flags, n_children;
    struct ArrowSchema **children, *dictionary;
    void (*release)(struct ArrowSchema *);
    void *private_data;
} ArrowSchema;

typedef struct ArrowArray {
    int64_t length, null_count, offset, n_buffers, n_children;
    const void **buffers;
    struct ArrowArray **children, *dictionary;
    void (*release)(struct ArrowArray *);
    void *private_data;
} ArrowArray;

typedef struct ArrowArrayStream {
    int (*get_schema)(struct ArrowArrayStream *, ArrowSchema *);
    int (*get_next)(struct ArrowArrayStream *, ArrowArray *);
    const char *(*get_last_error)(struct ArrowArrayStream *);
    void (*release)(struct ArrowArrayStream *);
    void *private_data;
} ArrowArrayStream;

typedef enum { OFFSETS32, OFFSETS64, VIEWS } Layout;

typedef struct {
    const char *bytes; /* NULL for a missing cell */
    int64_t size;
} Text;

/* The distinct strings met so far, in order. They point into the arrays that they came from. */
typedef struct {
    Text *texts;
    struct Slot *slots;
    int64_t count, capacity;
} Distinct;

/* arrow.c. Functions that return int give 0, or -1 where memory ran out. */
int encode_chunk(const ArrowArray *chunk, Layout layout, Distinct *distinct, int32_t *codes);
void free_distinct(Distinct *distinct);
void measure_chunk(const ArrowArray *chunk, Layout layout, int64_t *sizes);
char *copy_chunk(const ArrowArray *chunk, Layout layout, char *data);

/* What a character is to the tokeniser. Role in flags.py has the same values. */
enum { UNKNOWN, SPACE, LETTER, MARK, SOLO, EMOJI, PUNCTUATION };

typedef struct {
    int word_grams; /* the longest n-gram of any units */
    int solo_grams; /* the longest n-gram of characters of scripts without spaces */
    int punctuation; /* whether it makes units */
    int binary;      /* whether a token counts once in a text */
    int char_grams; /* the longest n-gram of a word's characters, or 0 for none */
} Cutting;

typedef struct {
    uint64_t key;
    int64_t start, stop; /* the bytes of its first occurrence */
} Token;

typedef struct {
    Token *tokens; /* distinct, in order of first occurrence */
    int32_t *ids;  /* of each occurrence */
    struct TokenSlot *slots;
    int64_t distinct, occurrences, capacity, room;
} Bag;

/* tokens.c. `roles` has an entry for every code point. `starts` gets rows + 1 entries. */
int tokenize(const uint8_t *data, const int64_t *offsets, int64_t rows, const uint8_t *roles,
             Cutting cutting, Bag *bag, int64_t *starts);
void free_bag(Bag *bag);
void spell_tokens(const uint8_t *data, const Token *tokens, int64_t count, int64_t width,
                  uint8_t *spellings);

#endif
