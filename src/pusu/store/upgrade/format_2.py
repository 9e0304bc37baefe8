"""The records of format 2 that differ from today's."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from pusu.core.fitted import Fitted, Tuning
from pusu.core.fitted.assessment import Assessment
from pusu.core.grids import GridLayout
from pusu.core.records import RECORDS
from pusu.core.settings import Settings
from pusu.core.terms import Lookup
from pusu.store.codec import Builders
from pusu.store.upgrade.texts import TEXT_BUILDERS, with_texts
from pusu.tuned.anchoring import AnchoredBins
from pusu.tuned.unknowns import Mixture


def format_2_builders() -> Builders:
    """Most records of format 2 are today's. The others are converted here."""
    return RECORDS | {
        "model": _model,
        "settings": _settings,
        "scores": _scores,
        "assessment": _assessment,
        "tuning": _tuning,
        "weighted_bins": weighted_bins,
        "weighted_grid": _Unused.of,
        "view": _Unused.of,
        **TEXT_BUILDERS,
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


def weighted_bins(
    names: Any, unit: float, beside_text: bool, monotone: Any = None, **unused: Any
) -> AnchoredBins:
    """Return the family as yet without its tables, which `_model` takes from its term."""
    family = AnchoredBins.unfitted(GridLayout(()), 1, unit)
    return replace(family, names=names, beside_text=beside_text, monotone=monotone or {})


def _model(mixture: Mixture | None = None, **same: Any) -> Fitted:
    """Anchor a tuned model's tables to its counts, and give them the model's mixture."""
    model = Fitted(**with_texts(same))
    if model.tuning is None:
        return model
    if mixture is None:  # as in format 1, where every blank had fixed evidence
        mixture = replace(Mixture.empty(len(model.classes)), enough_gaps=0.0)
    families = []
    terms = []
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
