"""Which row of a table of counts or of evidence each cell of the data falls in."""

from pusu.core.grids.axes import Axis, Bins, Levels
from pusu.core.grids.codes import CodeGrid
from pusu.core.grids.grid import Grid, Pair
from pusu.core.grids.layout import Layout

__all__ = ["Axis", "Bins", "CodeGrid", "Grid", "Layout", "Levels", "Pair"]
