"""Each compiled kernel in plain NumPy: its oracle in tests, and the fallback with no compiler."""

from pusu.kernels.twins.crossing import RowScorer, add_crossed, cross_bins, map_codes
from pusu.kernels.twins.numbers import (
    add_dense,
    add_lookups,
    add_quadratic,
    add_sparse,
    average_softmax,
    count_cells,
    find_bins,
    find_repeats,
    softmax,
    spread_row,
    sum_by_bin,
    sum_dense,
    sum_moments,
    sum_sparse,
)
from pusu.kernels.twins.texts import (
    encode_arrow,
    encode_objects,
    pack_arrow,
    pack_objects,
    tokenize,
)

__all__ = [
    "RowScorer",
    "add_crossed",
    "add_dense",
    "add_lookups",
    "add_quadratic",
    "add_sparse",
    "average_softmax",
    "count_cells",
    "cross_bins",
    "encode_arrow",
    "encode_objects",
    "find_bins",
    "find_repeats",
    "map_codes",
    "pack_arrow",
    "pack_objects",
    "softmax",
    "spread_row",
    "sum_by_bin",
    "sum_dense",
    "sum_moments",
    "sum_sparse",
    "tokenize",
]
