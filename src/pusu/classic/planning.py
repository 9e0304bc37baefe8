"""Which distribution each column of a classic model gets."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from pusu.classic import DISTRIBUTIONS, Distribution, Gaussian, Multinomial
from pusu.core.family import Family
from pusu.core.schema import KINDS, Feature, Schema
from pusu.core.settings import Settings
from pusu.core.stats import Stats
from pusu.core.wording import listed
from pusu.errors import DataError

_DATE_PARTS = ("year", "month", "weekday")


def kinds_of(settings: Settings) -> dict[str, str]:
    """Return the kind to read for each column that was given a kind or a distribution."""
    reads: dict[str, str] = {}
    for family in DISTRIBUTIONS:
        reads[family.label] = "words" if family.label in reads else family.kind
    for name, wanted in settings.columns.items():
        if wanted in reads and not settings.classic:
            raise DataError(
                f"column {name!r} is given the distribution {wanted!r}, which only the classic "
                f"model has. Use --classic or ClassicNB, or one of the kinds {listed(KINDS)}."
            )
        if wanted not in KINDS and wanted not in reads:
            choices = listed([*KINDS, *(reads if settings.classic else ())], 20)
            raise DataError(f"column {name!r} cannot be {wanted!r}. Choose from {choices}.")
    kinds = {name: reads.get(wanted, wanted) for name, wanted in settings.columns.items()}
    return kinds if settings.group is None else kinds | {settings.group: "ignore"}


def _is_used(feature: Feature, schema: Schema) -> bool:
    if schema.column(feature.column).kind == "date":
        return feature.part in _DATE_PARTS
    return not feature.part


def plan_classic(schema: Schema, settings: Settings, sparse: bool = False) -> tuple[Family, ...]:
    settings.alpha_for(schema.names, schema.names)  # of the right length, even if unused
    default = Multinomial if sparse else Gaussian
    if not schema.rules and not settings.columns:
        return (default.of(schema.names, schema, settings),)
    groups: dict[tuple[type[Distribution], str], list[str]] = {}
    for feature in schema.features.values():
        if _is_used(feature, schema):
            family = _distribution_of(feature, settings, default)
            own_name = feature.name if family.alone else ""
            groups.setdefault((family, own_name), []).append(feature.name)
    return tuple(family.of(tuple(names), schema, settings) for (family, _), names in groups.items())


def _distribution_of(
    feature: Feature, settings: Settings, of_numbers: type[Distribution]
) -> type[Distribution]:
    """Return the distribution that was asked for, or else the usual one of the feature's kind."""
    able = [family for family in DISTRIBUTIONS if family.kind == feature.kind]
    for family in able:
        if family.label == settings.columns.get(feature.column):
            return family
    return of_numbers if feature.kind == "number" else able[0]


def _key(family: Any) -> tuple[type, str]:
    """Identify a family, whichever columns it shares its statistics with."""
    return type(family), family.names[0] if family.alone else ""


def rearranged(
    parts: Sequence[tuple[Family, Stats]], families: Sequence[Family]
) -> list[Stats | None]:
    """Return the statistics as these families would hold them. A new column has no counts."""
    known = {_key(family): (family.names, stats) for family, stats in parts}
    rearranged_stats: list[Stats | None] = []
    for family in families:
        names, stats = known.get(_key(family), (family.names, None))
        if stats is not None and names != family.names:
            positions = {name: at for at, name in enumerate(names)}
            stats = stats.take_columns(np.array([positions.get(n, -1) for n in family.names]))
        rearranged_stats.append(stats)
    return rearranged_stats
