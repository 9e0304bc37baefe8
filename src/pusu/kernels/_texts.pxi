# The part of the binding that reads strings.

from cpython.pycapsule cimport PyCapsule_GetPointer
from cpython.unicode cimport PyUnicode_DATA, PyUnicode_DecodeUTF8, PyUnicode_GET_LENGTH
from libc.stdint cimport uint64_t
from libc.string cimport memcpy, memset

include "_pairs.pxi"


cdef extern from "Python.h":
    bint PyUnicode_IS_ASCII(object)


cdef dict LAYOUTS = {b"u": c.OFFSETS32, b"U": c.OFFSETS64, b"vu": c.VIEWS}


cdef class Chunk:
    cdef c.ArrowArray array
    cdef c.Layout layout

    def __dealloc__(self):
        if self.array.release != NULL:
            self.array.release(&self.array)


cdef list chunks_of(column):
    capsule = column.__arrow_c_stream__()
    cdef c.ArrowArrayStream *stream = <c.ArrowArrayStream *>PyCapsule_GetPointer(
        capsule, "arrow_array_stream"
    )
    cdef c.ArrowSchema schema
    cdef Chunk chunk
    if stream.get_schema(stream, &schema):
        raise OSError("an Arrow column cannot be read")
    layout = LAYOUTS.get(<bytes>schema.format)
    schema.release(&schema)
    if layout is None:
        raise TypeError("the Arrow column does not hold strings")
    chunks = []
    while True:
        chunk = Chunk()
        chunk.layout = layout
        if stream.get_next(stream, &chunk.array):
            raise OSError("an Arrow column cannot be read")
        if chunk.array.release == NULL:
            return chunks
        chunks.append(chunk)


cdef int64_t rows_in(list chunks):
    return sum([(<Chunk>chunk).array.length for chunk in chunks])


def encode_arrow(column):
    cdef Chunk chunk
    cdef c.Distinct distinct
    cdef int64_t at = 0
    cdef int failed
    chunks = chunks_of(column)
    codes = np.empty(rows_in(chunks), np.int32)
    cdef int32_t[::1] out = codes
    memset(&distinct, 0, sizeof(distinct))
    try:
        for chunk in chunks:
            with nogil:
                failed = c.encode_chunk(&chunk.array, chunk.layout, &distinct, &out[at])
            if failed:
                raise MemoryError
            at += chunk.array.length
        return codes, [
            PyUnicode_DecodeUTF8(distinct.texts[at].bytes, distinct.texts[at].size, "replace")
            for at in range(distinct.count)
        ]
    finally:
        c.free_distinct(&distinct)


def pack_arrow(column):
    cdef Chunk chunk
    cdef int64_t at = 1
    chunks = chunks_of(column)
    offsets = np.zeros(rows_in(chunks) + 1, np.int64)
    cdef int64_t[::1] sizes = offsets
    for chunk in chunks:
        c.measure_chunk(&chunk.array, chunk.layout, &sizes[at])
        at += chunk.array.length
    np.cumsum(offsets, out=offsets)
    data = np.empty(sizes[at - 1], np.uint8)
    cdef uint8_t[::1] out = data
    cdef char *end = <char *>&out[0]
    for chunk in chunks:
        with nogil:
            end = c.copy_chunk(&chunk.array, chunk.layout, end)
    return data, offsets


cdef inline bint is_missing(value) except -1:
    return value is None or (isinstance(value, float) and value != value)


def encode_objects(list cells):
    # Columns mostly repeat the very same objects, which an address tells faster than a dict.
    cdef void *recent[1024]
    cdef int32_t recent_codes[1024]
    cdef Py_ssize_t row, slot
    cdef dict found = {}
    cdef tuple fixed = tuple(cells)
    codes = np.empty(len(fixed), np.int32)
    cdef int32_t[::1] out = codes
    memset(recent, 0, sizeof(recent))
    for row in range(len(fixed)):
        value = fixed[row]
        slot = (<uint64_t><size_t><void *>value * 0x9E3779B97F4A7C15ULL) >> 54
        if recent[slot] != <void *>value:
            recent[slot] = <void *>value
            recent_codes[slot] = -1 if is_missing(value) else found.setdefault(value, len(found))
        out[row] = recent_codes[slot]
    return codes, list(found)


def pack_objects(list cells):
    cdef Py_ssize_t row
    cdef list pieces = cells.copy()
    offsets = np.zeros(len(pieces) + 1, np.int64)
    cdef int64_t[::1] ends = offsets
    for row in range(len(pieces)):
        value = pieces[row]
        if isinstance(value, str) and PyUnicode_IS_ASCII(value):
            ends[row + 1] = ends[row] + PyUnicode_GET_LENGTH(value)
            continue
        pieces[row] = b"" if is_missing(value) else str.encode(value, errors="replace")
        ends[row + 1] = ends[row] + len(<bytes>pieces[row])
    data = np.empty(ends[len(pieces)], np.uint8)
    cdef uint8_t[::1] out = data
    cdef const void *source
    for row in range(len(pieces)):
        value = pieces[row]
        source = PyUnicode_DATA(value) if isinstance(value, str) else <void *><char *><bytes>value
        memcpy(&out[ends[row]], source, ends[row + 1] - ends[row])
    return data, offsets


def tokenize(
    const uint8_t[::1] data, const int64_t[::1] offsets, const uint8_t[::1] roles, cutting,
    int64_t width,
):
    cdef int64_t row, rows = offsets.shape[0] - 1
    cdef c.Cutting how = cutting_of(cutting)
    cdef c.Bag bag
    cdef int failed
    cdef int32_t[::1] id_view
    cdef uint64_t[::1] key_view
    cdef uint8_t[:, ::1] spelling_view
    require(0 <= rows < 2**31 and roles.shape[0] == 0x110000)
    for row in range(rows):
        require(0 <= offsets[row] <= offsets[row + 1] <= data.shape[0])
    starts = np.empty(rows + 1, np.int64)
    cdef int64_t[::1] start_view = starts
    memset(&bag, 0, sizeof(bag))
    try:
        with nogil:
            failed = c.tokenize(&data[0], &offsets[0], rows, &roles[0], how, &bag, &start_view[0])
        if failed:
            raise MemoryError
        id_view = ids = np.empty(bag.occurrences, np.int32)
        key_view = keys = np.empty(bag.distinct, np.uint64)
        spelling_view = spellings = np.zeros((bag.distinct, width), np.uint8)
        with nogil:
            if bag.occurrences:
                memcpy(&id_view[0], bag.ids, bag.occurrences * sizeof(int32_t))
            for row in range(bag.distinct):
                key_view[row] = bag.tokens[row].key
            if width:
                c.spell_tokens(&data[0], bag.tokens, bag.distinct, width, &spelling_view[0, 0])
        return starts, ids, keys, spellings
    finally:
        c.free_bag(&bag)
