# The part of the binding that scores terms of several axes, in batches and a row at a time.

from cpython.mem cimport PyMem_Free, PyMem_Malloc
from libc.math cimport NAN, fmax, isfinite, isnan, log
from libc.stdint cimport uint64_t


cdef class HeldCrossing:
    """A crossing whose every index has been checked, kept in place while a kernel reads it."""

    cdef const int32_t[::1] maps, map_starts, mapped
    cdef const int32_t[:, ::1] sources, strides
    cdef c.Crossing crossing

    def __cinit__(self, crossing, int64_t variables):
        self.maps, self.map_starts, self.mapped, self.sources, self.strides = crossing
        cdef int64_t count = self.mapped.shape[0], at, axis
        cdef int64_t grids = self.sources.shape[0], depth = self.sources.shape[1]
        require(self.strides.shape[0] == grids and self.strides.shape[1] == depth > 0)
        require(self.map_starts.shape[0] == count + 1)
        for at in range(count):
            require(0 <= self.map_starts[at] < self.map_starts[at + 1] <= self.maps.shape[0])
            require(0 <= self.mapped[at] < variables)
        for at in range(grids):
            for axis in range(depth):
                require(0 <= self.sources[at, axis] < count + variables)
        self.crossing = c.Crossing(
            &self.maps[0], &self.map_starts[0], &self.mapped[0], &self.sources[0, 0],
            &self.strides[0, 0], count, grids, depth,
        )


def map_codes(const int32_t[::1] codes, const int32_t[::1] to, int32_t[::1] mapped):
    require(mapped.shape[0] == codes.shape[0] and 0 < to.shape[0] <= INT32_MAX)
    with nogil:
        c.map_codes(&codes[0], codes.shape[0], &to[0], to.shape[0], &mapped[0])


def cross_bins(const int32_t[:, ::1] fine, crossing):
    cdef HeldCrossing held = HeldCrossing(crossing, fine.shape[0])
    cdef int met
    bins = np.empty((held.crossing.grids, fine.shape[1]), np.int32)
    cdef int32_t[:, ::1] out = bins
    with nogil:
        met = c.cross_bins(&fine[0, 0], fine.shape[1], held.crossing, &out[0, 0])
    checked(met)
    return bins


def add_crossed(
    const int32_t[:, ::1] fine, crossing, const int64_t[::1] starts, const double[:, ::1] table,
    double[:, ::1] scores,
):
    cdef HeldCrossing held = HeldCrossing(crossing, fine.shape[0])
    cdef int met
    require(scores.shape[0] == fine.shape[1] and scores.shape[1] == table.shape[1])
    check_starts(starts, held.crossing.grids, table)
    with nogil:
        met = c.add_crossed(
            &fine[0, 0], fine.shape[1], held.crossing, &starts[0], table.shape[1], &table[0, 0],
            &scores[0, 0],
        )
    checked(met)


cdef double plain_number(value):
    """Return NaN for anything but a finite float, or an int that a float holds exactly."""
    if type(value) is float or (type(value) is int and -2**53 <= value <= 2**53):
        return value if isfinite(value) else NAN
    return NAN


cdef enum:
    NO_BIN = -1
    GIVE_UP = -2

cdef object ABSENT = object()
cdef double LEAST_PROBABILITY = 1e-300


cdef bint is_blank(value):
    return value is None or value is ABSENT or (type(value) is float and isnan(value))


cdef class HeldAxis:
    cdef int32_t bin_in(self, dict row, bint *met_blank) except -3:
        return GIVE_UP


cdef class HeldCross(HeldAxis):
    cdef tuple names, places
    cdef const uint64_t[::1] bases, keys

    def __cinit__(self, cross):
        self.names, self.places, self.bases, self.keys = cross
        require(len(self.names) == len(self.places) == self.bases.shape[0])
        require(all([type(places) is dict for places in self.places]))
        require(self.keys.shape[0] <= INT32_MAX)

    cdef int32_t bin_in(self, dict row, bint *met_blank) except -3:
        cdef uint64_t key = 0
        cdef Py_ssize_t at
        for at in range(len(self.names)):
            value = row.get(self.names[at])
            if is_blank(value):
                met_blank[0] = True
                value = None
            elif type(value) is not str and isnan(plain_number(value)):
                return GIVE_UP
            place = (<dict>self.places[at]).get(value)
            if place is None:
                return GIVE_UP if type(value) is str else NO_BIN
            key = key * self.bases[at] + <uint64_t>(<int64_t>place + 1)
        cdef Py_ssize_t low = 0, high = self.keys.shape[0], middle
        while low < high:
            middle = (low + high) >> 1
            if self.keys[middle] < key:
                low = middle + 1
            else:
                high = middle
        return low if low < self.keys.shape[0] and self.keys[low] == key else NO_BIN


cdef class HeldVariable(HeldAxis):
    cdef object name, other, scale
    cdef dict levels
    cdef const double[::1] edges
    cdef tuple unusual
    cdef int32_t blank
    cdef double least, greatest

    def __cinit__(self, variable):
        self.name, self.levels, self.edges, self.unusual, self.other, self.scale = variable[:6]
        self.least, self.greatest = variable.bounds
        blank = variable.blank
        self.blank = GIVE_UP if blank is None else max(<int32_t>blank, NO_BIN)

    cdef int32_t bin_in(self, dict row, bint *met_blank) except -3:
        value = row.get(self.name, ABSENT)
        other = 0.0 if self.other is None else row.get(self.other, ABSENT)
        if is_blank(value) or is_blank(other):
            met_blank[0] = True
            return self.blank
        if self.edges is None:
            if type(value) is not str:
                return GIVE_UP
            if self.levels is None:
                return 0
            return max(<int32_t>self.levels.get(value, GIVE_UP), GIVE_UP)
        cdef double number = plain_number(value), second
        cdef volatile double product  # rounded as in NumPy, and never fused with the difference
        if self.other is not None:
            second = plain_number(other)
            if self.scale is not None:
                product = <double>self.scale * second
                number -= product
            else:
                number = number / second if second else NAN
        if not isfinite(number) or (self.unusual and number in self.unusual):
            return GIVE_UP
        if not self.least <= number <= self.greatest:
            return GIVE_UP
        cdef Py_ssize_t low = 0, high = self.edges.shape[0], middle
        while low < high:
            middle = (low + high) >> 1
            if self.edges[middle] <= number:
                low = middle + 1
            else:
                high = middle
        return low


cdef class HeldAveraging:
    """An `Averaging` whose every index has been checked."""

    cdef const int32_t[::1] gap_bins, informants
    cdef const int32_t[:, ::1] variable_sources, term_sources, log_rows
    cdef const double[:, ::1] logs
    cdef const double[:, :, ::1] moments
    cdef const double[::1] prior_shift

    def __cinit__(self, averaging, int64_t most_variables, int64_t terms, int64_t classes):
        (
            self.gap_bins, self.variable_sources, self.term_sources, self.informants,
            self.log_rows, self.logs, self.moments, self.prior_shift,
        ) = averaging
        cdef int64_t variables = self.gap_bins.shape[0]
        require(self.variable_sources.shape[0] == variables <= most_variables)
        require(self.log_rows.shape[0] == self.informants.shape[0] <= variables)
        require(self.term_sources.shape[0] == self.moments.shape[0] == terms)
        require(self.moments.shape[1] - 1 == self.prior_shift.shape[0] == classes)
        require(self.moments.shape[2] == self.logs.shape[1] > 0 and self.logs.shape[0] > 0)
        require(self.log_rows.shape[1] > 0)
        for places in (averaging.variable_sources, averaging.term_sources, averaging.informants):
            require(((places >= 0) & (places < variables)).all())

    cdef bint find_unknown(self, int32_t *fine, uint8_t *variables, uint8_t *terms) noexcept:
        """Flag the unknown variables and terms, and take those variables out of their bins."""
        cdef Py_ssize_t at, place, source
        cdef bint any_unknown = False
        for at in range(self.gap_bins.shape[0]):
            variables[at] = False
            for place in range(self.variable_sources.shape[1]):
                source = self.variable_sources[at, place]
                variables[at] |= fine[source] == self.gap_bins[source]
            any_unknown |= variables[at]
        for at in range(self.gap_bins.shape[0]):
            if variables[at]:
                fine[at] = NO_BIN
        for at in range(self.term_sources.shape[0]):
            terms[at] = False
            for place in range(self.term_sources.shape[1]):
                terms[at] |= variables[self.term_sources[at, place]]
        return any_unknown

    cdef int average(
        self, const int32_t *fine, const uint8_t *terms, int32_t *chosen, double *scores
    ) except -1:
        """Replace the known terms' scores by the logs of the averaged probabilities."""
        cdef Py_ssize_t at, classes = self.prior_shift.shape[0]
        cdef Py_ssize_t count = self.informants.shape[0], last = self.log_rows.shape[1] - 1
        cdef int32_t bin
        for at in range(count):
            bin = fine[self.informants[at]]
            chosen[at] = self.log_rows[at, bin if 0 <= bin < last else last]
        chosen[count] = 0
        for at in range(classes):
            scores[at] -= self.prior_shift[at]
        require(not checked(c.average_softmax(
            c.Dense(<const char *>chosen, c.OF_INT32, 1, count + 1, 0, 4),
            c.Dense(<const char *>terms, c.OF_UINT8, 1, self.moments.shape[0], 0, 1),
            self.logs.shape[1], &self.logs[0, 0], self.logs.shape[0], &self.moments[0, 0, 0],
            classes, scores,
        )))
        for at in range(classes):
            scores[at] = log(fmax(scores[at], LEAST_PROBABILITY)) + self.prior_shift[at]
        return 0


cdef class RowScorer:
    cdef tuple arguments, variables, classes, required
    cdef frozenset names
    cdef HeldCrossing held
    cdef const int64_t[::1] starts
    cdef const double[:, ::1] table
    cdef const double[::1] baseline
    cdef object plan_averaging  # None once it has been called
    cdef HeldAveraging averaging

    def __cinit__(
        self, variables, crossing, starts, table, baseline, classes, required, plan_averaging
    ):
        self.arguments = (
            variables, crossing, starts, table, baseline, classes, required, plan_averaging
        )
        self.variables = tuple([
            HeldCross(variable) if hasattr(variable, "places") else HeldVariable(variable)
            for variable in variables
        ])
        self.names = frozenset([variable.name for variable in variables])
        self.held = HeldCrossing(crossing, len(self.variables))
        self.starts, self.table, self.baseline, self.classes = starts, table, baseline, classes
        self.required, self.plan_averaging = required, plan_averaging
        require(len(self.classes) == self.table.shape[1] == self.baseline.shape[0] > 0)
        check_starts(self.starts, self.held.crossing.grids, self.table)

    def __reduce__(self):
        return RowScorer, self.arguments

    cdef bint has_its_keys(self, dict row) except -1:
        for name in self.required:
            if name not in row:
                return False
        for name in row:
            if name not in self.names:
                return False
        return True

    cdef HeldAveraging held_averaging(self):
        plan_averaging = self.plan_averaging
        if plan_averaging is not None:
            if (plan := plan_averaging()) is not None:
                self.averaging = HeldAveraging(
                    plan, len(self.variables), self.held.crossing.grids, len(self.classes)
                )
            self.plan_averaging = None
        return self.averaging

    def score(self, row):
        if type(row) is not dict or len(<dict>row) > len(self.names):
            return None
        cdef Py_ssize_t at, count = len(self.variables), classes = len(self.classes)
        cdef double *scores = <double *>PyMem_Malloc(
            8 * classes + 4 * count + 4 * (count + 1) + count + self.held.crossing.grids
        )
        if scores == NULL:
            raise MemoryError
        cdef int32_t *fine = <int32_t *>(scores + classes)
        cdef int32_t *chosen = fine + count
        cdef uint8_t *unknown_variables = <uint8_t *>(chosen + count + 1)
        cdef uint8_t *unknown_terms = unknown_variables + count
        cdef bint met_blank = False, has_gap = False
        cdef HeldAveraging averaging = None
        try:
            for at in range(count):
                fine[at] = (<HeldAxis>self.variables[at]).bin_in(<dict>row, &met_blank)
                if fine[at] == GIVE_UP:
                    return None
            # A row with a value for every name has room for no other key.
            if met_blank:
                if not self.has_its_keys(<dict>row):
                    return None
                if (averaging := self.held_averaging()) is not None:
                    has_gap = averaging.find_unknown(fine, unknown_variables, unknown_terms)
            memcpy(scores, &self.baseline[0], 8 * classes)
            checked(c.add_crossed(
                fine, 1, self.held.crossing, &self.starts[0], classes, &self.table[0, 0], scores
            ))
            if has_gap:
                averaging.average(fine, unknown_terms, chosen, scores)
                for at in range(classes):
                    if not isfinite(self.baseline[at]):  # it stays ruled out
                        scores[at] = self.baseline[at]
            if c.softmax(scores, 1, classes):
                return None
            return {self.classes[at]: scores[at] for at in range(classes)}
        finally:
            PyMem_Free(scores)
