# The part of the binding that scores terms of several axes, in batches and a row at a time.

from cpython.mem cimport PyMem_Free, PyMem_Malloc
from libc.math cimport NAN, isfinite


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


cdef class HeldVariable:
    cdef object name, other, scale
    cdef dict levels
    cdef const double[::1] edges
    cdef tuple unusual

    def __cinit__(self, variable):
        self.name, self.levels, self.edges, self.unusual, self.other, self.scale = variable

    cdef int32_t bin_in(self, dict row) except -2:
        value = row.get(self.name)
        if self.edges is None:
            if type(value) is not str:
                return -1
            return 0 if self.levels is None else max(<int32_t>self.levels.get(value, -1), -1)
        cdef double number = plain_number(value), second
        cdef volatile double product  # rounded as in NumPy, and never fused with the difference
        if self.other is not None:
            second = plain_number(row.get(self.other))
            if self.scale is not None:
                product = <double>self.scale * second
                number -= product
            else:
                number = number / second if second else NAN
        if not isfinite(number) or (self.unusual and number in self.unusual):
            return -1
        cdef Py_ssize_t low = 0, high = self.edges.shape[0], middle
        while low < high:
            middle = (low + high) >> 1
            if self.edges[middle] <= number:
                low = middle + 1
            else:
                high = middle
        return low


cdef class RowScorer:
    cdef tuple arguments, variables, classes
    cdef Py_ssize_t keys
    cdef HeldCrossing held
    cdef const int64_t[::1] starts
    cdef const double[:, ::1] table
    cdef const double[::1] baseline

    def __cinit__(self, variables, crossing, starts, table, baseline, classes):
        self.arguments = variables, crossing, starts, table, baseline, classes
        self.variables = tuple([HeldVariable(variable) for variable in variables])
        self.keys = len({variable.name for variable in variables})
        self.held = HeldCrossing(crossing, len(self.variables))
        self.starts, self.table, self.baseline, self.classes = starts, table, baseline, classes
        require(len(self.classes) == self.table.shape[1] == self.baseline.shape[0] > 0)
        check_starts(self.starts, self.held.crossing.grids, self.table)

    def __reduce__(self):
        return RowScorer, self.arguments

    def score(self, row):
        if type(row) is not dict or len(<dict>row) != self.keys:
            return None
        cdef Py_ssize_t at, count = len(self.variables), classes = len(self.classes)
        cdef double *scores = <double *>PyMem_Malloc(8 * classes + 4 * count)
        if scores == NULL:
            raise MemoryError
        cdef int32_t *fine = <int32_t *>(scores + classes)
        try:
            for at in range(count):
                fine[at] = (<HeldVariable>self.variables[at]).bin_in(<dict>row)
                if fine[at] < 0:
                    return None
            memcpy(scores, &self.baseline[0], 8 * classes)
            checked(c.add_crossed(
                fine, 1, self.held.crossing, &self.starts[0], classes, &self.table[0, 0], scores
            ))
            if c.softmax(scores, 1, classes):
                return None
            return {self.classes[at]: scores[at] for at in range(classes)}
        finally:
            PyMem_Free(scores)
