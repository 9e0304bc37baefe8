"""Opening files of earlier formats. No other module knows of them."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Self, TypeAlias

import numpy as np

from pusu.core.family import Summary
from pusu.core.fitted import Fitted, Tuning
from pusu.core.fitted.assessment import Assessment
from pusu.core.grids import Grid, GridLayout
from pusu.core.records import RECORDS, record
from pusu.core.settings import Settings
from pusu.core.stats import BinCounts, TokenCounts
from pusu.core.stats.vocabulary import Vocabulary
from pusu.core.terms import Lookup
from pusu.core.text import Pairs
from pusu.kernels import loops
from pusu.kernels.arrays import Array, Floats, Indices, Keys, take_or_zero
from pusu.store.checking import check_fields
from pusu.tuned.anchoring import AnchoredBins
from pusu.tuned.text import WeightedTokens, WeightedWords
from pusu.tuned.text.family import LEAST_SPELLED, SizeBias
from pusu.tuned.text.term import Residuals, TextProfile
from pusu.tuned.unknowns import Mixture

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
    return RECORDS | {
        "model": _model,
        "settings": _settings,
        "scores": _scores,
        "assessment": _assessment,
        "tuning": _tuning,
        "weighted_bins": _weighted_bins,
        "weighted_grid": _Unused.of,
        "view": _Unused.of,
        **_TEXT_BUILDERS,
    }


def _settings(preset: str, **same: Any) -> Settings:
    """Drop the name of a drop-in's class, which nothing read."""
    return Settings(**same)


def _scores(calibrated: bool | None, **fields: Any) -> Assessment:
    """Format 2 said "calibrated" wherever a test found no error, which rules none out."""
    for name in "calibration_p_value", "costs", "cost", "expected_cost", "base_cost":
        del fields[name]
    return Assessment(calibrated=False if calibrated is False else None, **fields)


def _assessment(scores: Assessment, **fields: Any) -> Assessment:
    """Join the two records of a validation. Its coverage did not allow for priors."""
    has_priors = fields["method"].endswith(", without the priors")
    return replace(scores, coverage_holds=not (has_priors or fields["outdated"]), **fields)


@dataclass(frozen=True)
class _Unused:
    """Stands for a record that said how a table was estimated. The table itself is kept."""

    @classmethod
    def of(cls, **fields: Any) -> _Unused:
        return cls()


def _tuning(weights: Any, planned_weight: float, **same: Any) -> Tuning:
    return Tuning(weight=planned_weight, **same)


def _weighted_bins(
    names: Any, unit: float, beside_text: bool, monotone: Any = None, **unused: Any
) -> AnchoredBins:
    """Return the family as yet without its tables, which `_model` takes from its term."""
    family = AnchoredBins.unfitted(GridLayout(()), 1, unit)
    return replace(family, names=names, beside_text=beside_text, monotone=monotone or {})


def _model(mixture: Mixture | None = None, **same: Any) -> Fitted:
    """Anchor a tuned model's tables to its counts, and give them the model's mixture."""
    model = Fitted(**_with_texts(same))
    if model.tuning is None:
        return model
    if mixture is None:  # as in format 1, where every blank had fixed evidence
        mixture = replace(Mixture.empty(len(model.classes)), enough_gaps=0.0)
    families, terms = [], []
    for (family, stats), term in zip(model.parts, model.terms, strict=True):
        if isinstance(family, AnchoredBins):
            assert isinstance(term, Lookup)
            family = replace(
                family,
                layout=stats.layout,
                table=stats.layout.taken_from(term.layout, term.table),
                base=np.zeros(len(model.classes)) if term.base is None else term.base,
                counts=stats.counts,
                mixture=mixture,
            )
            term = family.estimate(stats)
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


def _format_1(format_2: Builders) -> Builders:
    """Return, for each of format 1's records, what builds its successor from its fields."""
    return {name: format_2[tag] for name, tag in _TAGS.items()} | {
        "KernelDensity": lambda names: format_2["kernel_density"](names=names, alpha=0.0),
        "Pair": lambda first, second: Grid((first, second)),
        "Grid": lambda axes, pairs: GridLayout((*GridLayout.of_axes(axes).grids, *pairs)),
        "CellCounts": lambda grid, **same: BinCounts(grid, **same),
        "Lookup": lambda grid, **same: Lookup(grid, **same),
        "WeightedCells": _weighted_bins,
    }


# Texts. Their records are converted with the whole model, which alone knows its classes.


@dataclass(frozen=True)
class _OldRecord:
    fields: Any


def _old_record(**fields: Any) -> _OldRecord:
    return _OldRecord(fields)


@record("rarity_residuals")
class _RarityResiduals(Residuals):
    """The correction of formats 1 and 2, which is damped by its own tokens' squared rarities."""

    rarity: Floats

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.rarity.shape != self.keys.shape:
            raise ValueError("the parts of a text's residuals do not fit each other")

    def sizes_of(self, keys: Keys, known: Floats) -> Floats:
        return take_or_zero(self.rarity, loops.find_keys(self.keys, keys), 0) ** 2

    def take(self, places: Indices) -> Self:
        keys = self.keys[places]
        table = self.table.take(places)
        return type(self)(keys, table, self.totals[places], self.fitted, self.rarity[places])


def _vocabulary(keys: Keys, counts: Floats, spellings: Array) -> Vocabulary:
    """Keep only the pairs that occur. Each of them stands for at least one text."""
    pairs = Pairs.of_dense(counts)
    spelled = np.ones(len(keys), bool)
    return Vocabulary(keys, pairs, pairs.sizes.astype(np.int32), spelled, spellings)


def _with_texts(fields: dict[str, Any]) -> dict[str, Any]:
    """Return a model's fields with each tuned text's family, counts and term converted."""
    summary = fields["summary"]
    parts = zip(fields["families"], summary.stats, fields["terms"], strict=True)
    converted = [
        _text(family.fields, stats, term.fields, summary)
        if isinstance(family, _OldRecord)
        else (family, stats, term)
        for family, stats, term in parts
    ]
    families, stats, terms = (tuple(part[at] for part in converted) for at in range(3))
    return fields | {"families": families, "summary": replace(summary, stats=stats), "terms": terms}


def _text(
    family: dict[str, Any], stats: TokenCounts, term: dict[str, Any], summary: Summary
) -> tuple[WeightedTokens, TokenCounts, WeightedWords]:
    """Convert a tuned text. Format 1 lacked the fields that are read here with `get`."""
    classes = len(summary.weights)
    if family["source"].is_text:
        stats = _with_texts_counted(stats, summary)
    residuals = Residuals.none(classes)
    if family["correction"] is not None:
        old = family["correction"].fields
        table = Pairs.of_dense(old["table"])
        totals = stats.totals_of(old["keys"])
        residuals = _RarityResiduals(old["keys"], table, totals, residuals.fitted, old["rarity"])
    shared = {
        "source": family["source"],
        # They were for runs of one, two and three words, then for character n-grams.
        "weights": np.pad(family["weights"], (0, 2))[[6, 7, 0, 1, 2, 3, 4, 5]].reshape(4, 2),
        "bands": np.array([family.get("common", 5.0)], np.float64),
        "unit": family["unit"],
        "residuals": residuals,
        "profile": family.get("profile") or TextProfile.none(classes),
    }
    new_family = WeightedTokens(
        names=family["names"],
        smoothing=family.get("smoothing", 0.5),
        lengths=np.zeros(classes) if family.get("lengths") is None else family["lengths"],
        size_bias=SizeBias.none(classes),
        ceiling_part=family.get("ceiling_part") or np.inf,
        **shared,
    )
    new_term = WeightedWords(
        counts=stats,
        pseudo=term["pseudo"],
        size_shift=np.zeros(classes),
        ceiling=term.get("ceiling"),
        **shared,
    )
    for converted in (new_family, new_term, residuals):
        check_fields(converted)
    return new_family, stats, new_term


def _with_texts_counted(stats: TokenCounts, summary: Summary) -> TokenCounts:
    """Work out how many texts hold each token, so that a rare one is saved without its spelling.

    Where the rows had weights, a count may be that of one text, and only the classes tell more.
    """
    run = stats.vocabulary
    whole = (run.counts.values % 1 == 0).all()
    if whole and summary.weights.sum() == summary.rows:
        run = replace(run, occurrences=run.totals.astype(np.int32))
    return replace(stats, runs=(run,), least_spelled=LEAST_SPELLED)


_TEXT_BUILDERS: Builders = {
    "vocabulary": _vocabulary,
    "weighted_tokens": _old_record,
    "weighted_words": _old_record,
    "word_correction": _old_record,
}
