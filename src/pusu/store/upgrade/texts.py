"""Texts of formats 1 and 2. They are converted with the model, which alone knows the classes."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from pusu.core.family import Summary
from pusu.core.records import record
from pusu.core.stats import TokenCounts
from pusu.core.stats.vocabulary import Vocabulary
from pusu.core.text import Pairs
from pusu.kernels import loops
from pusu.kernels.arrays import Array, Floats, Indices, Keys, take_or_zero
from pusu.store.checking import check_fields
from pusu.store.codec import Builders
from pusu.tuned.text import WeightedTokens, WeightedWords
from pusu.tuned.text.family import LEAST_SPELLED, SizeBias
from pusu.tuned.text.term import Residuals, TextProfile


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


def with_texts(fields: dict[str, Any]) -> dict[str, Any]:
    """Return a model's fields with each tuned text's family, counts and term converted."""
    summary = fields["summary"]
    families = list(fields["families"])
    stats = list(summary.stats)
    terms = list(fields["terms"])
    for at, (family, counts, term) in enumerate(zip(families, stats, terms, strict=True)):
        if isinstance(family, _OldRecord):
            families[at], stats[at], terms[at] = _text(family.fields, counts, term.fields, summary)
    return fields | {
        "families": tuple(families),
        "summary": replace(summary, stats=tuple(stats)),
        "terms": tuple(terms),
    }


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


TEXT_BUILDERS: Builders = {
    "vocabulary": _vocabulary,
    "weighted_tokens": _old_record,
    "weighted_words": _old_record,
    "word_correction": _old_record,
}
