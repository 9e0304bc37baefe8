# The part of the binding for tables of tokens by classes that hold only the pairs that occur.

from libc.math cimport sqrt


cdef extern from "pairs.h" nogil:
    ctypedef struct Pairs:
        const int64_t *starts
        const int32_t *classes
        const double *values
        int64_t tokens, stored

    ctypedef struct Occurrences:
        const int64_t *starts
        const int32_t *ids
        const double *amounts
        int64_t rows

    ctypedef struct TokenRun:
        const uint64_t *keys
        Pairs pairs

    ctypedef struct TokenPlan:
        const TokenRun *runs
        int64_t run_count, classes
        const double *scales
        const double *weights
        const double *bands
        int64_t band_count
        double unit
        TokenRun residuals

    int FITS, MOST_RIVALS

    void c_find_keys "find_keys" (const uint64_t *, int64_t, const uint64_t *, int64_t, int64_t *)
    int c_take_pairs "take_pairs" (
        const Pairs *, int64_t, const int64_t *, int64_t, int64_t *, int32_t *, double *
    )
    int sum_one_text(
        const uint8_t *, int64_t, const uint8_t *, c.Cutting, const TokenPlan *, double *
    )
    int c_count_pairs "count_pairs" (
        Occurrences, const int64_t *, int64_t, const int32_t *, const double *, int64_t,
        int64_t *, int32_t *, int32_t *, double *,
    )
    int c_add_pairs "add_pairs" (Occurrences, Pairs, int64_t, double *)
    int c_find_pairs "find_pairs" (Occurrences, Pairs, const int32_t *, int64_t, int32_t *)
    int c_fit_residuals "fit_residuals" (
        Occurrences, const int32_t *, int64_t, const float *, const int64_t *, int64_t,
        const float *, float *,
    )


cdef c.Cutting cutting_of(cutting) except *:
    require(cutting.word_grams >= 1)
    return c.Cutting(
        cutting.word_grams, cutting.solo_grams, cutting.punctuation, cutting.binary,
        cutting.char_grams,
    )


cdef bint all_below(const int32_t *values, int64_t count, int64_t bound) noexcept nogil:
    cdef unsigned int largest = 0
    cdef int64_t at
    for at in range(count):
        largest = max(largest, <unsigned int>values[at])
    return not count or largest < min(bound, INT32_MAX)


cdef class HeldPairs:
    """A table that is kept in place while a kernel reads it. It may be large, so each token's
    pairs are checked only as they are read."""

    cdef const int64_t[::1] starts
    cdef const int32_t[::1] classes
    cdef const double[::1] values
    cdef Pairs pairs

    def __cinit__(self, table):
        self.starts = table.starts
        self.classes = table.classes
        self.values = table.values
        require(self.starts.shape[0] > 0 and self.classes.shape[0] == self.values.shape[0])
        self.pairs = Pairs(
            &self.starts[0], &self.classes[0], &self.values[0], self.starts.shape[0] - 1,
            self.classes.shape[0],
        )


cdef class HeldOccurrences:
    """A CSR matrix of texts by tokens, whose every index has been checked."""

    cdef const int64_t[::1] starts
    cdef const int32_t[::1] ids
    cdef const double[::1] amounts
    cdef Occurrences texts

    def __cinit__(self, matrix, int64_t tokens):
        self.starts = matrix.indptr
        self.ids = matrix.indices
        cdef int64_t row, rows = self.starts.shape[0] - 1
        require(rows >= 0 and self.starts[0] == 0 and self.starts[rows] == self.ids.shape[0])
        for row in range(rows):
            require(self.starts[row] <= self.starts[row + 1])
        require(all_below(&self.ids[0], self.ids.shape[0], tokens))
        self.texts = Occurrences(&self.starts[0], &self.ids[0], NULL, rows)
        if matrix.data.dtype == np.float64 or (matrix.data != 1).any():
            self.amounts = matrix.data.astype(np.float64, copy=False)
            self.texts.amounts = weights_of(self.amounts, self.ids.shape[0])


def find_keys(const uint64_t[::1] known, const uint64_t[::1] keys):
    places = np.empty(keys.shape[0], np.int64)
    cdef int64_t[::1] out = places
    with nogil:
        c_find_keys(&known[0], known.shape[0], &keys[0], keys.shape[0], &out[0])
    return places


def take_pairs(tables, const int64_t[::1] places):
    cdef list held = [HeldPairs(table) for table in tables]
    cdef int64_t at, sources = len(held), count = places.shape[0]
    cdef int met
    require(sources > 0)
    room = bytearray(sources * sizeof(Pairs))
    cdef Pairs *pairs = <Pairs *><char *>room
    for at in range(sources):
        pairs[at] = (<HeldPairs>held[at]).pairs
    starts = np.zeros(count + 1, np.int64)
    cdef int64_t[::1] ends = starts
    with nogil:
        met = c_take_pairs(pairs, sources, &places[0], count, &ends[0], NULL, NULL)
    require(not met)
    classes = np.empty(ends[count], np.int32)
    values = np.empty(ends[count], np.float64)
    cdef int32_t[::1] out_classes = classes
    cdef double[::1] out_values = values
    with nogil:
        c_take_pairs(pairs, sources, &places[0], count, &ends[0], &out_classes[0], &out_values[0])
    return starts, classes, values


def count_pairs(
    matrix, const int64_t[::1] order, const int32_t[::1] codes, const double[::1] weights
):
    cdef int64_t at, tokens = matrix.shape[1], count = order.shape[0]
    cdef HeldOccurrences held = HeldOccurrences(matrix, tokens)
    cdef const double *shares = weights_of(weights, held.texts.rows)
    cdef int met
    require(codes.shape[0] == held.texts.rows)
    for at in range(count):
        require(0 <= order[at] < held.texts.rows and codes[order[at]] >= 0)
    starts = np.zeros(tokens + 1, np.int64)
    occurrences = np.zeros(tokens, np.int32)
    cdef int64_t[::1] out_starts = starts
    cdef int32_t[::1] out_occurrences = occurrences
    with nogil:
        met = c_count_pairs(
            held.texts, &order[0], count, &codes[0], shares, tokens, &out_starts[0],
            &out_occurrences[0], NULL, NULL,
        )
    checked(met)
    classes = np.empty(out_starts[tokens], np.int32)
    counts = np.zeros(out_starts[tokens])
    cdef int32_t[::1] out_classes = classes
    cdef double[::1] out_counts = counts
    with nogil:
        met = c_count_pairs(
            held.texts, &order[0], count, &codes[0], shares, tokens, &out_starts[0],
            &out_occurrences[0], &out_classes[0], &out_counts[0],
        )
    checked(met)
    return starts, classes, counts, occurrences


def add_pairs(matrix, table, double[:, ::1] scores):
    cdef HeldPairs pairs = HeldPairs(table)
    cdef HeldOccurrences held = HeldOccurrences(matrix, pairs.pairs.tokens)
    cdef int met
    require(scores.shape[0] == held.texts.rows)
    with nogil:
        met = c_add_pairs(held.texts, pairs.pairs, scores.shape[1], &scores[0, 0])
    require(not met)


def find_pairs(matrix, table, const int32_t[:, ::1] wanted):
    cdef HeldPairs pairs = HeldPairs(table)
    cdef HeldOccurrences held = HeldOccurrences(matrix, pairs.pairs.tokens)
    cdef int met
    require(wanted.shape[0] == held.texts.rows and pairs.pairs.stored < INT32_MAX)
    places = np.empty((held.ids.shape[0], wanted.shape[1]), np.int32)
    cdef int32_t[:, ::1] out = places
    with nogil:
        met = c_find_pairs(held.texts, pairs.pairs, &wanted[0, 0], wanted.shape[1], &out[0, 0])
    require(not met)
    return places


def fit_residuals(
    matrix, const int32_t[:, ::1] rivals, const float[:, ::1] weights, const int64_t[::1] visits,
    const float[:, ::1] variances,
):
    cdef HeldOccurrences held = HeldOccurrences(matrix, matrix.shape[1])
    cdef int64_t at, width = rivals.shape[1]
    cdef int met
    require(held.amounts is not None and rivals.shape[0] == held.ids.shape[0])
    require(0 < width <= MOST_RIVALS and weights.shape[0] == held.texts.rows)
    require(weights.shape[1] == FITS and variances.shape[1] == FITS)
    require(all_below(&rivals[0, 0], rivals.shape[0] * width, variances.shape[0]))
    for at in range(visits.shape[0]):
        require(0 <= visits[at] < held.texts.rows)
    table = np.zeros((variances.shape[0], FITS), np.float32)
    cdef float[:, ::1] out = table
    with nogil:
        met = c_fit_residuals(
            held.texts, &rivals[0, 0], width, &weights[0, 0], &visits[0], visits.shape[0],
            &variances[0, 0], &out[0, 0],
        )
    checked(met)
    return table


cdef class HeldRun:
    cdef const uint64_t[::1] keys
    cdef HeldPairs table
    cdef TokenRun run

    def __cinit__(self, keys, table):
        self.keys = keys
        self.table = HeldPairs(table)
        require(self.keys.shape[0] == self.table.pairs.tokens)
        self.run = TokenRun(&self.keys[0], self.table.pairs)


cdef class TextScorer:
    cdef object source
    cdef list held
    cdef bytearray runs
    cdef TokenPlan plan
    cdef c.Cutting cutting
    cdef bint damped
    cdef double low, high
    cdef const uint8_t[::1] roles, fitted
    cdef const double[::1] scales, bands, per_known, edges, unfamiliar, blank
    cdef const double[:, ::1] weights, by_length

    def __cinit__(self, plan):
        self.source = plan
        self.roles = plan.roles
        self.cutting = cutting_of(plan.cutting)
        self.scales = plan.scales
        self.weights = plan.weights
        self.bands = plan.bands
        self.fitted = plan.fitted.view(np.uint8)
        self.damped = plan.damped
        self.per_known = plan.per_known
        self.edges = plan.edges
        self.by_length = plan.by_length
        self.low, self.high = plan.bounds
        self.unfamiliar = plan.unfamiliar
        self.blank = plan.blank
        cdef int64_t at, classes = self.scales.shape[0], bands = self.bands.shape[0]
        require(self.roles.shape[0] == 0x110000)
        require(self.weights.shape[0] == 4 and self.weights.shape[1] == bands + 1)
        require(self.by_length.shape[0] == self.edges.shape[0] + 1)
        require(classes == self.fitted.shape[0] == self.per_known.shape[0])
        require(classes == self.by_length.shape[1] == self.unfamiliar.shape[0] == self.blank.shape[0])

        self.held = [HeldRun(*run) for run in (plan.residuals, *plan.runs)]
        self.runs = bytearray(len(self.held) * sizeof(TokenRun))
        cdef TokenRun *runs = <TokenRun *><char *>self.runs
        for at in range(len(self.held)):
            runs[at] = (<HeldRun>self.held[at]).run
        self.plan = TokenPlan(
            runs + 1, len(self.held) - 1, classes, &self.scales[0], &self.weights[0, 0],
            &self.bands[0], bands, plan.unit, runs[0],
        )

    def __reduce__(self):
        return TextScorer, (self.source,)

    def add(self, bytes text, int64_t length, double[:, ::1] scores):
        cdef int64_t classes = self.plan.classes
        require(scores.shape[0] == 1 and scores.shape[1] == classes)
        cdef double *sums = <double *>PyMem_Malloc(8 * (2 * classes + 2))
        if sums == NULL:
            raise MemoryError
        try:
            require(not checked(
                sum_one_text(text, len(text), &self.roles[0], self.cutting, &self.plan, sums)
            ))
            self.finish(sums, length, &scores[0, 0])
        finally:
            PyMem_Free(sums)

    cdef void finish(self, const double *sums, int64_t length, double *scores) noexcept:
        cdef int64_t k, bin = 0, fitted = 0, classes = self.plan.classes
        cdef const double *residuals = sums + classes
        cdef double known = sums[2 * classes], tokens = sums[2 * classes + 1]
        if not tokens:
            for k in range(classes):
                scores[k] += self.blank[k]
            return
        cdef double words, familiar, mean_residual = 0, kept = 1
        for k in range(classes):
            fitted += self.fitted[k]
            mean_residual += self.fitted[k] * residuals[k]
        mean_residual /= max(fitted, 1)
        while bin < self.edges.shape[0] and self.edges[bin] <= length:
            bin += 1
        if known / tokens <= self.low:
            kept = 0
        elif known / tokens < self.high:
            kept = (known / tokens - self.low) / (self.high - self.low)
        for k in range(classes):
            words = sums[k] + (residuals[k] if self.fitted[k] else mean_residual)
            if self.damped:
                words /= sqrt(known + 1)
            familiar = words + known * self.per_known[k] + self.by_length[bin, k]
            scores[k] += kept * familiar + (1 - kept) * self.unfamiliar[k]


def text_scorer(plan):
    return TextScorer(plan).add
