from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t


cdef extern from "kernels.h" nogil:
    ctypedef enum Type:
        OF_FLOAT64, OF_FLOAT32, OF_INT64, OF_INT32, OF_UINT8

    ctypedef struct Dense:
        const char *data
        Type type
        int64_t rows, columns, row_stride, column_stride

    ctypedef struct Sparse:
        const void *values
        const void *indices
        Type value_type, index_type
        const int64_t *starts
        int64_t rows, columns, stored

    ctypedef struct Labels:
        const int32_t *codes
        const double *weights
        int64_t classes

    ctypedef struct Crossing:
        const int32_t *maps
        const int32_t *map_starts
        const int32_t *mapped
        const int32_t *sources
        const int32_t *strides
        int64_t map_count, grids, depth

    int MALFORMED, NO_MEMORY

    int sum_moments(Dense, Labels, double *, double *, double *, double *)
    int sum_dense(Dense, Labels, double, double *)
    int add_quadratic(
        Dense, int64_t, const double *, const double *, const double *, double, double *, uint8_t *
    )
    int add_dense(Dense, int64_t, const double *, double, double *)
    int sum_sparse(Sparse, const int64_t *, int64_t, const double *, double, double *)
    int add_sparse(Sparse, int64_t, const double *, double, double *)
    int find_repeats(Sparse, int *)
    int count_cells(Dense, const int64_t *, Labels, double *)
    void sum_by_bin(
        const int32_t *, int64_t, int64_t, const int64_t *, int64_t, const double *, double *
    )
    int add_lookups(Dense, const int64_t *, int64_t, const double *, double *)
    int find_bins(const double *, int64_t, const double *, int64_t, int32_t *)
    void map_codes(const int32_t *, int64_t, const int32_t *, int64_t, int32_t *)
    int cross_bins(const int32_t *, int64_t, Crossing, int32_t *)
    int add_crossed(
        const int32_t *, int64_t, Crossing, const int64_t *, int64_t, const double *, double *
    )
    int average_softmax(
        Dense, Dense, int64_t, const double *, int64_t, const double *, int64_t, double *
    )
    int64_t softmax(double *, int64_t, int64_t)
    void spread_row(const double *, int, double *, int64_t, int64_t)


cdef extern from "texts.h" nogil:
    ctypedef struct ArrowSchema:
        const char *format
        void (*release)(ArrowSchema *) noexcept

    ctypedef struct ArrowArray:
        int64_t length
        void (*release)(ArrowArray *) noexcept

    ctypedef struct ArrowArrayStream:
        int (*get_schema)(ArrowArrayStream *, ArrowSchema *) noexcept
        int (*get_next)(ArrowArrayStream *, ArrowArray *) noexcept

    ctypedef enum Layout:
        OFFSETS32, OFFSETS64, VIEWS

    ctypedef struct Text:
        const char *bytes
        int64_t size

    ctypedef struct Distinct:
        Text *texts
        int64_t count

    ctypedef struct Cutting:
        int word_grams, solo_grams, punctuation, binary, char_grams

    ctypedef struct Token:
        uint64_t key

    ctypedef struct Bag:
        Token *tokens
        int32_t *ids
        int64_t distinct, occurrences

    int encode_chunk(const ArrowArray *, Layout, Distinct *, int32_t *)
    void free_distinct(Distinct *)
    void measure_chunk(const ArrowArray *, Layout, int64_t *)
    char *copy_chunk(const ArrowArray *, Layout, char *)
    int tokenize(
        const uint8_t *, const int64_t *, int64_t, const uint8_t *, Cutting, Bag *, int64_t *
    )
    void free_bag(Bag *)
    void spell_tokens(const uint8_t *, const Token *, int64_t, int64_t, uint8_t *)
