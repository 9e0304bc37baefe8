"""Which bin of a table of counts, or of evidence, each row falls in.

An `Axis` cuts one variable into bins, a `Grid` crosses the axes of one term, and a `Layout` lays
the grids of many terms end to end, so that one kernel call serves them all.
"""

from pusu.core.grids.axes import Axis, Bins, Contrast, Levels, Variable
from pusu.core.grids.code_layout import CodeLayout
from pusu.core.grids.cross import Cross, Values
from pusu.core.grids.grid import Grid, GridLayout
from pusu.core.grids.layout import Layout
from pusu.core.grids.scale import Scale

__all__ = [
    "Axis",
    "Bins",
    "CodeLayout",
    "Contrast",
    "Cross",
    "Grid",
    "GridLayout",
    "Layout",
    "Levels",
    "Scale",
    "Values",
    "Variable",
]
