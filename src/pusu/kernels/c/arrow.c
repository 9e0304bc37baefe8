/* String columns, read in place through Arrow's C data interface. */
#include "loops.h"
#include "texts.h"

#define GOLDEN 0x9E3779B97F4A7C15u

/* `head`, `tail` and `size` tell apart all strings of up to 16 bytes. */
struct Slot {
    uint64_t head, tail;
    int64_t size, number; /* number is the code + 1, and 0 in an empty slot */
};

INLINE Text text_at(const ArrowArray *chunk, Layout layout, int64_t row) {
    int64_t at = chunk->offset + row;
    const uint8_t *valid = chunk->buffers[0];
    if (valid && !(valid[at / 8] >> (at % 8) & 1)) return (Text){NULL, 0};
    if (layout == VIEWS) {
        const int32_t *view = (const int32_t *)chunk->buffers[1] + 4 * at;
        if (view[0] <= 12) return (Text){(const char *)(view + 1), view[0]};
        return (Text){(const char *)chunk->buffers[2 + view[2]] + view[3], view[0]};
    }
    const int32_t *narrow = chunk->buffers[1];
    const int64_t *wide = chunk->buffers[1];
    int64_t start = layout == OFFSETS32 ? narrow[at] : wide[at];
    int64_t stop = layout == OFFSETS32 ? narrow[at + 1] : wide[at + 1];
    return (Text){stop > start ? (const char *)chunk->buffers[2] + start : "", stop - start};
}

INLINE uint64_t read_bytes(const char *bytes, size_t count) {
    uint64_t value = 0;
    memcpy(&value, bytes, count);
    return value;
}

INLINE uint64_t scramble(uint64_t value) {
    value *= GOLDEN;
    return value ^ value >> 32;
}

INLINE struct Slot digest(Text text) {
    struct Slot slot = {0, 0, text.size, 0};
    const char *bytes = text.bytes, *end = bytes + text.size;
    if (text.size > 16) {
        slot.head = read_bytes(bytes, 8);
        slot.tail = read_bytes(end - 8, 8);
        for (int64_t at = 8; at + 8 < text.size; at += 8)
            slot.tail = scramble(slot.tail) + read_bytes(bytes + at, 8);
    } else if (text.size >= 4) {
        /* Four reads cover any such size, with no branch for mixed sizes to upset. */
        int64_t inner = text.size >> 3 << 2;
        slot.head = read_bytes(bytes, 4) << 32 | read_bytes(bytes + inner, 4);
        slot.tail = read_bytes(end - 4, 4) << 32 | read_bytes(end - 4 - inner, 4);
    } else if (text.size) {
        slot.head = read_bytes(bytes, 1) << 8 | read_bytes(bytes + text.size / 2, 1);
        slot.tail = read_bytes(end - 1, 1);
    }
    return slot;
}

INLINE struct Slot *find(const Distinct *distinct, struct Slot wanted, Text text) {
    uint64_t mixed = (scramble(wanted.head) + wanted.tail + (uint64_t)wanted.size) * GOLDEN;
    /* Only the top bits of a product depend on every bit of the text. */
    for (uint64_t at = (mixed >> 32) * (uint64_t)distinct->capacity >> 32;; at++) {
        struct Slot *slot = distinct->slots + (at & (uint64_t)(distinct->capacity - 1));
        if (!slot->number) return slot;
        if (slot->head == wanted.head && slot->tail == wanted.tail && slot->size == wanted.size &&
            (text.size <= 16 ||
             !memcmp(text.bytes, distinct->texts[slot->number - 1].bytes, (size_t)text.size)))
            return slot;
    }
}

static int grow(Distinct *distinct) {
    distinct->capacity = MAX(2048, distinct->capacity * 2);
    Text *texts = realloc(distinct->texts, (size_t)distinct->capacity / 2 * sizeof(Text));
    if (texts) distinct->texts = texts;
    free(distinct->slots);
    distinct->slots = calloc((size_t)distinct->capacity, sizeof(struct Slot));
    if (!texts || !distinct->slots || distinct->count > INT32_MAX / 2) return -1;
    for (int64_t code = 0; code < distinct->count; code++) {
        struct Slot slot = digest(texts[code]);
        slot.number = code + 1;
        *find(distinct, slot, texts[code]) = slot;
    }
    return 0;
}

INLINE int encode_rows(const ArrowArray *chunk, const Layout layout, Distinct *distinct,
                       int32_t *restrict codes) {
    if (!distinct->capacity && grow(distinct)) return -1;
    /* Copies, which the compiler can keep in registers. */
    const void *buffers[] = {chunk->buffers[0], chunk->buffers[1],
                             layout == VIEWS ? NULL : chunk->buffers[2]};
    ArrowArray held = *chunk;
    if (layout != VIEWS) held.buffers = buffers;
    Distinct known = *distinct;
    for (int64_t row = 0; row < held.length; row++) {
        Text text = text_at(&held, layout, row);
        if (!text.bytes) {
            codes[row] = -1;
            continue;
        }
        struct Slot wanted = digest(text), *slot = find(&known, wanted, text);
        codes[row] = (int32_t)(slot->number - 1);
        if (RARELY(!slot->number)) {
            codes[row] = (int32_t)distinct->count;
            distinct->texts[distinct->count++] = text;
            wanted.number = distinct->count;
            *slot = wanted;
            if (distinct->count * 2 >= distinct->capacity && grow(distinct)) return -1;
            known = *distinct;
        }
    }
    return 0;
}

int encode_chunk(const ArrowArray *chunk, Layout layout, Distinct *distinct, int32_t *codes) {
    return layout == VIEWS       ? encode_rows(chunk, VIEWS, distinct, codes)
           : layout == OFFSETS32 ? encode_rows(chunk, OFFSETS32, distinct, codes)
                                 : encode_rows(chunk, OFFSETS64, distinct, codes);
}

void free_distinct(Distinct *distinct) {
    free(distinct->texts);
    free(distinct->slots);
}

void measure_chunk(const ArrowArray *chunk, Layout layout, int64_t *sizes) {
    for (int64_t row = 0; row < chunk->length; row++) sizes[row] = text_at(chunk, layout, row).size;
}

/* Returns the end of what it wrote. */
char *copy_chunk(const ArrowArray *chunk, Layout layout, char *data) {
    for (int64_t row = 0; row < chunk->length; row++) {
        Text text = text_at(chunk, layout, row);
        if (text.size) memcpy(data, text.bytes, (size_t)text.size);
        data += text.size;
    }
    return data;
}
