"""Which row of a table of counts or of evidence each cell of the data falls in."""

from pusu.grids.axes import Axis, Bins, Levels
from pusu.grids.codes import CodeGrid
from pusu.grids.grid import Grid, Pair
from pusu.grids.layout import Layout

__all__ = ["Axis", "Bins", "CodeGrid", "Grid", "Layout", "Levels", "Pair"]
