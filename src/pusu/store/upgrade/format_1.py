"""The records of format 1, as those of format 2."""

from __future__ import annotations

from pusu.core.grids import Grid, GridLayout
from pusu.core.stats import BinCounts
from pusu.core.terms import Lookup
from pusu.store.codec import Builders
from pusu.store.upgrade.format_2 import format_2_builders, weighted_bins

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
    "WeightedTokens": "weighted_tokens",
    "WeightedWords": "weighted_words",
    "WordCorrection": "word_correction",
    "WordCounts": "word_counts",
    "WordPresence": "word_presence",
}


def format_1_builders() -> Builders:
    """Return, for each of format 1's records, what builds its successor from its fields."""
    format_2 = format_2_builders()
    return {name: format_2[tag] for name, tag in _TAGS.items()} | {
        "KernelDensity": lambda names: format_2["kernel_density"](names=names, alpha=0.0),
        "Pair": lambda first, second: Grid((first, second)),
        "Grid": lambda axes, pairs: GridLayout((*GridLayout.of_axes(axes).grids, *pairs)),
        "CellCounts": lambda grid, **same: BinCounts(grid, **same),
        "Lookup": lambda grid, **same: Lookup(grid, **same),
        "WeightedCells": weighted_bins,
    }
