"""The search for terms of several columns: pairs and triples on a grid, and exact crosses.

Screening pairs on the residuals follows Lou, Caruana, Gehrke and Hooker (2013).
"""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from functools import cache, reduce
from itertools import combinations

import numpy as np

from pusu.core.grids import Axis, Bins, Cross, Grid, Levels, Values
from pusu.core.grids.grid import GridKey
from pusu.tuned.binning import coarsen
from pusu.tuned.constants import constants
from pusu.tuned.design import Design
from pusu.tuned.screening import Binned, Screen

_MOST_COUNTS = 8_000_000  # bins times classes: in all pairs and triples, and again in all crosses


class GridSearch:
    """Finds pairs and triples. Terms share each coarse axis, which is binned once."""

    def __init__(self, design: Design, variables: Sequence[Axis]) -> None:
        self._design = design
        self._rows = float(design.examples.weights.sum())
        self._coarse = cache(self._coarsened)
        self.screened = cache(self._binned)
        self._variables = [a.key for a in variables if np.ptp(self.screened(a.key, 2).bins)]
        self._parents: dict[GridKey, float] = {}  # the gains of the pairs that were taken
        self._room = _MOST_COUNTS // design.examples.classes
        self.strongest: list[GridKey] = []  # of the last round

    def _coarsened(self, variable: Hashable, bins: int) -> Axis:
        single = self._design.terms[variable,]
        return coarsen(single.grid.axes[0], single.counts.sum(axis=0), bins)

    def _binned(self, variable: Hashable, axes: int) -> Binned:
        """Return a variable's few bins, for screening a term of so many axes."""
        bins = 2 * constants().screen_bins // axes
        if isinstance(self._design.terms[variable,].grid.axes[0], Levels):
            bins *= 2
        axis = self._coarse(variable, bins)
        return Binned(self._design.bins(Grid((axis,))), axis.size + 1)

    def _crossed(self, key: GridKey) -> Binned:
        return reduce(Binned.crossed, [self.screened(each, max(len(key), 2)) for each in key])

    def find(self, screen: Screen, most: int) -> list[Grid]:
        """Return up to `most` new pairs and triples, the most promising first."""
        taken = self._design.terms
        pairs = [pair for pair in combinations(self._variables, 2) if pair not in taken]
        tested = screen.gains(pairs, self._crossed)
        pair_gains = dict(zip(map(frozenset, pairs), tested.gains, strict=True))
        promising = self._triples(screen, pair_gains)

        # What one column would gain by itself is for its residual table to take.
        alone = screen.gains([(variable,) for variable in self._variables], self._crossed)
        share = min(self._rows / constants().many_rows, 1)
        inherited = dict(zip(self._variables, share * alone.gains.clip(0), strict=True))
        tested = tested.less(np.array([inherited[one] + inherited[other] for one, other in pairs]))
        promising |= {pairs[at]: tested.gains[at] for at in screen.discoveries(tested)}

        self.strongest = sorted(promising, key=lambda key: -promising[key])[:most]
        grids = []
        for key in self.strongest:
            bins = constants().pair_bins if len(key) == 2 else constants().triple_bins
            if self._rows >= constants().many_rows:
                bins += bins // 2
            grid = Grid(tuple(self._coarse(variable, bins) for variable in key))
            if grid.size <= self._room:
                grids.append(grid)
                self._room -= grid.size
                if len(key) == 2:
                    self._parents[key] = promising[key]
        return grids

    def _triples(
        self, screen: Screen, pair_gains: dict[frozenset[Hashable], float]
    ) -> dict[GridKey, float]:
        """Return the gains of the triples that grow from the strongest pairs taken so far."""
        known = set(map(frozenset, self._design.terms))
        parents = sorted(self._parents, key=lambda pair: -self._parents[pair])
        triples = []
        for pair in parents[: constants().parents]:
            for third in self._variables:
                if (members := frozenset((*pair, third))) not in known:
                    known.add(members)
                    triples.append((*pair, third))
        # What one of its pairs would gain is not a triple's own.
        inherited = [
            max(pair_gains.get(frozenset(pair), 0) for pair in combinations(triple, 2))
            for triple in triples
        ]
        tested = screen.gains(triples, self._crossed).less(np.array(inherited))
        return {triples[at]: tested.gains[at] for at in screen.discoveries(tested)}


class CrossSearch:
    """Finds crosses of codes that have more combinations than a grid has room for.

    A code is a category or a number of whole values. One of many values may be a quantity, so
    others are crossed with it only once its exact values have gained something by themselves.
    """

    def __init__(self, design: Design, variables: Sequence[Axis], grids: GridSearch) -> None:
        self._design = design
        self._sides: dict[Hashable, Levels | Values] = {}
        self._exact: dict[Hashable, Binned] = {}
        self._ranges: dict[Hashable, Binned] = {}  # of the numbers, as a pair would screen them
        self._taken: set[frozenset[Hashable]] = set()
        self._room = _MOST_COUNTS // design.examples.classes
        for axis in variables:
            if isinstance(axis, Levels):
                self._sides[axis.key] = axis
                self._exact[axis.key] = Binned.occurring(design.bins(Grid((axis,))), axis.size + 1)
            elif isinstance(axis, Bins) and axis.is_column:
                values = axis.values(design.sample.rows.batch)[design.examples.rows]
                if not (np.abs(values - np.round(values)) > 0).any():
                    self._sides[axis.key] = Values(axis.feature, np.zeros(0))
                    self._exact[axis.key] = Binned.of_values(values)
                    if axis.ranges > constants().screen_bins:
                        self._ranges[axis.key] = grids.screened(axis.key, 2)

    def _is_large(self, code: Hashable) -> bool:
        return self._exact[code].size > constants().pair_bins

    def _is_quantity(self, code: Hashable) -> bool:
        is_number = isinstance(self._sides[code], Values)
        return is_number and self._is_large(code) and frozenset([code]) not in self._taken

    def _crossed(self, key: GridKey) -> Binned:
        return reduce(Binned.crossed, [self._exact[code] for code in key])

    def find(self, screen: Screen, seeds: Sequence[GridKey], most: int) -> list[Cross]:
        """Return up to `most` new crosses. `seeds` are strong terms, from which one may grow."""
        codes = [code for code in self._exact if not self._is_quantity(code)]
        large = [code for code in codes if self._is_large(code)]
        pairs = [
            pair
            for pair in combinations(self._exact, 2)
            if (pair[0] in large or pair[1] in large) and frozenset(pair) not in self._taken
        ]
        numbers = [code for code in self._ranges if frozenset([code]) not in self._taken]
        candidates = [*((number,) for number in numbers), *pairs]
        # What a number's ranges would gain is for its residual table to take.
        inherited = np.pad(screen.gains(numbers, self._ranges.__getitem__).gains, (0, len(pairs)))
        tested = screen.gains(candidates, self._crossed).less(inherited)
        chosen = [candidates[at] for at in screen.discoveries(tested)]

        seeds = [key for key in (*chosen[:1], *seeds) if set(key) <= set(codes)]
        grown = [self._grown(screen, seed, codes) for seed in seeds[: constants().parents // 2]]
        crosses: list[Cross] = []
        for key in (*filter(None, grown), *chosen):
            if frozenset(key) not in self._taken and len(crosses) < most:
                cross = Cross.of_sides([self._sides[code] for code in key])
                cross = cross.of_batch(self._design.sample.rows.batch)
                if cross.size <= self._room:
                    self._taken.add(frozenset(key))
                    self._room -= cross.size
                    crosses.append(cross)
        return crosses

    def _grown(self, screen: Screen, seed: GridKey, codes: Sequence[Hashable]) -> GridKey | None:
        """Add one code after another while the gain rises, as when twelve columns name a person.

        Return None unless the cross is finer than any grid that the search takes.
        """
        key = seed
        binned = Binned.occurring(*self._crossed(seed))
        (gain,) = screen.gains([binned], lambda binned: binned).gains
        while others := [code for code in codes if code not in key]:
            tested = screen.gains([self._exact[code] for code in others], binned.crossed)
            passed = screen.discoveries(tested.less(gain))
            if not len(passed):
                break
            gain = tested.gains[passed[0]]
            key = (*key, others[passed[0]])
            binned = Binned.occurring(*binned.crossed(self._exact[key[-1]]))
        is_finer = len(key) > 3 or any(map(self._is_large, key))
        return key if key != seed and is_finer else None
