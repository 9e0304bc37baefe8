"""The compiled loops, their NumPy twins, and the threads that run them."""

from pusu.kernels.backend import COMPILED, loops
from pusu.kernels.blas import one_blas_thread
from pusu.kernels.encoding import (
    count_characters,
    encode_arrow,
    encode_numbers,
    encode_objects,
    pack_arrow,
    pack_objects,
)
from pusu.kernels.flags import Cutting, Flag, Role
from pusu.kernels.plans import Averaging, Crossing, RowCross, RowVariable
from pusu.kernels.pool import (
    fold_threads,
    map_threads,
    one_ahead,
    row_chunks,
    thread_count,
    use_threads,
)
from pusu.kernels.products import (
    NO_THRESHOLD,
    add_dense,
    add_sparse,
    sum_by_class,
    summary_chunks,
    transpose_aligned,
)
from pusu.kernels.sparse import Csr, as_csr, without_repeats
from pusu.kernels.strings import Strings
from pusu.kernels.twins.numbers import clean_counts, table_rows

__all__ = [
    "COMPILED",
    "NO_THRESHOLD",
    "Averaging",
    "Crossing",
    "Csr",
    "Cutting",
    "Flag",
    "Role",
    "RowCross",
    "RowVariable",
    "Strings",
    "add_dense",
    "add_sparse",
    "as_csr",
    "clean_counts",
    "count_characters",
    "encode_arrow",
    "encode_numbers",
    "encode_objects",
    "fold_threads",
    "loops",
    "map_threads",
    "one_ahead",
    "one_blas_thread",
    "pack_arrow",
    "pack_objects",
    "row_chunks",
    "sum_by_class",
    "summary_chunks",
    "table_rows",
    "thread_count",
    "transpose_aligned",
    "use_threads",
    "without_repeats",
]
