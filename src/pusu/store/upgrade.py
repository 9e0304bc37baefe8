"""Opening files of earlier formats. No other module knows of them."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, TypeAlias

from pusu.core.fitted import Fitted
from pusu.core.fitted.assessment import Assessment
from pusu.core.grids import Bins, Grid, GridLayout
from pusu.core.records import RECORDS
from pusu.core.stats import BinCounts
from pusu.core.terms import Lookup, WeightedWords
from pusu.tuned.families import WeightedBins, WeightedGrid
from pusu.tuned.tokens import WeightedTokens
from pusu.tuned.unknowns import AveragingLookup, Mixture
from pusu.tuned.views import View

# For each tag in a file, what builds today's record from the fields that the file gives it.
Builders: TypeAlias = Mapping[str, Callable[..., Any]]


def builders_for(version: int) -> Builders:
    """Return the builders of a format's records."""
    if version == 1:
        return _format_1(_format_2())
    if version == 2:
        return _format_2()
    return RECORDS


def _format_2() -> Builders:
    """Most records of format 2 are today's. The others are converted here."""
    return RECORDS | {"model": _model, "scores": _scores, "assessment": _assessment}


def _scores(calibrated: bool | None, **fields: Any) -> Assessment:
    """Format 2 said "calibrated" wherever a test found no error, which rules none out."""
    for name in "calibration_p_value", "costs", "cost", "expected_cost", "base_cost":
        del fields[name]
    return Assessment(calibrated=False if calibrated is False else None, **fields)


def _assessment(scores: Assessment, **fields: Any) -> Assessment:
    """Join the two records of a validation. Its coverage did not allow for priors."""
    has_priors = fields["method"].endswith(", without the priors")
    return replace(scores, coverage_holds=not (has_priors or fields["outdated"]), **fields)


def _model(mixture: Mixture | None = None, **same: Any) -> Fitted:
    """Move a tuned model's mixture into the family and the term of its bins."""
    model = Fitted(**same)
    if model.tuning is None:
        return model
    if mixture is None:  # as in format 1, where every blank had fixed evidence
        mixture = replace(Mixture.empty(len(model.classes)), enough_gaps=0.0)
    families, terms = [], []
    for (family, stats), term in zip(model.parts, model.terms, strict=True):
        if isinstance(family, WeightedBins):
            assert isinstance(term, Lookup)
            assert isinstance(term.layout, GridLayout)
            family = replace(family, mixture=mixture)
            term = AveragingLookup(term.layout, term.table, term.base, stats=stats, mixture=mixture)
        families.append(family)
        terms.append(term)
    return replace(model, families=tuple(families)).with_terms(model.baseline, terms)


# Format 1 named its records after classes. These are those whose fields have not changed.
_TAGS = {
    "Bernoulli": "bernoulli",
    "BernoulliWords": "bernoulli_words",
    "Bins": "bins",
    "Categorical": "categorical",
    "CodeGrid": "code_layout",
    "Codes": "coded_categorical",
    "Column": "column",
    "Columns": "matrix_source",
    "Complement": "complement",
    "Counting": "count_reading",
    "Curve": "curve",
    "Fitted": "model",
    "Gaussian": "gaussian",
    "Histogram": "histogram",
    "KernelDensity": "kernel_density",
    "Levels": "levels",
    "Linear": "linear",
    "Lognormal": "lognormal",
    "Moments": "moments",
    "Multinomial": "multinomial",
    "MultinomialWords": "multinomial_words",
    "Poisson": "poisson",
    "Positions": "positions",
    "Quadratic": "quadratic",
    "Run": "vocabulary",
    "Schema": "schema",
    "Settings": "settings",
    "Slopes": "slopes",
    "Spectrum": "spectrum",
    "Summary": "summary",
    "Sums": "sums",
    "Text": "text_source",
    "TokenCounts": "token_counts",
    "Tokenizer": "tokenizer",
    "Tuning": "tuning",
    "WordCorrection": "word_correction",
    "WordCounts": "word_counts",
    "WordPresence": "word_presence",
}
_COMMON_TOKEN = 5.0  # format 1 left this, and the bandwidths below, to the code


def _weighted_bins(grid: GridLayout, weights: Any, rows: float, **same: Any) -> WeightedBins:
    """Build the family from format 1's weights: of a fine, a broad and a raw view by term."""

    def views(term: Grid, fine: float, broad: float, raw: float) -> list[View]:
        if term.is_interaction:
            scaled = ((0.35 * rows ** (-1 / 6), fine), (rows ** (-1 / 6), broad))
            return [View("interaction", bandwidth, 4.0, weight) for bandwidth, weight in scaled]
        return [
            View("fine", 0.75 * rows**-0.2, 1.0, fine),
            View("broad", 3 * rows**-0.2, 1.0, broad),
            View("raw" if isinstance(term.axes[0], Bins) else "category", 0.0, 1.0, raw),
        ]

    terms = tuple(
        WeightedGrid(term, tuple(view for view in views(term, *by_view) if view.weight))
        for term, by_view in zip(grid.grids, weights.tolist(), strict=True)
    )
    return WeightedBins(terms=terms, **same)


def _format_1(format_2: Builders) -> Builders:
    """Return, for each of format 1's records, what builds its successor from its fields."""
    return {name: format_2[tag] for name, tag in _TAGS.items()} | {
        "Pair": lambda first, second: Grid((first, second)),
        "Grid": lambda axes, pairs: GridLayout((*GridLayout.of_axes(axes).grids, *pairs)),
        "CellCounts": lambda grid, **same: BinCounts(grid, **same),
        "Lookup": lambda grid, **same: Lookup(grid, **same),
        "WeightedCells": _weighted_bins,
        "WeightedTokens": lambda **same: WeightedTokens(**same, common=_COMMON_TOKEN),
        "WeightedWords": lambda **same: WeightedWords(**same, common=_COMMON_TOKEN),
    }
