"""A model as plain data and as phrases, for `pusu show`, `pusu train` and notebooks."""

import math
from typing import Any

from pusu.core.fitted import Fitted
from pusu.core.schema import NO_TARGET
from pusu.core.wording import counted, some
from pusu.explain.profiles import Profile, profiles_of
from pusu.explain.telling import telling_words

_MOST_TERMS = 10


def describe(fitted: Fitted) -> dict[str, Any]:
    schema, weights, priors = fitted.schema, fitted.summary.weights, fitted.settings.priors
    labels = {n: getattr(family, "label", None) for family in fitted.families for n in family.names}
    profiles = profiles_of(fitted)
    return {
        "model": "tuned" if fitted.tuning else "classic",
        "target": schema.target.name,
        "rows": fitted.summary.rows,
        "classes": list(fitted.classes),
        "class_shares": (weights / weights.sum()).tolist(),
        "priors": dict(priors) if isinstance(priors, tuple) else None,
        "columns": {column.name: column.kind for column in schema.columns},
        "distributions": {name: label for name, label in labels.items() if label},
        "missing": {c.name: c.missing_share for c in schema.columns if c.missing_share},
        "notes": {column.name: column.note for column in schema.columns if column.note},
        "importance": {profile.name: profile.importance for profile in profiles},
        "pairs": _interactions(profiles, 2),
        "triples": _interactions(profiles, 3),
        "words": {
            name: [[{"word": w.word, "odds": w.odds} for w in words] for words in by_class]
            for name, by_class in telling_words(fitted).items()
        },
    }


def _interactions(profiles: list[Profile], order: int) -> list[list[str]]:
    chosen = (profile for profile in profiles if len(profile.scales) == order)
    return [[scale.name for scale in p.scales] for p in chosen if p.importance]


def percent(share: float) -> str:
    """Return a tenth of a point, or as many more places as keep it from looking like 0 or 100."""
    gap = 100 * min(share, 1 - share)
    return f"{100 * share:.{max(1, -math.floor(math.log10(gap))) if gap > 0 else 1}f}"


def headline(facts: dict[str, Any]) -> str:
    if facts["target"] == NO_TARGET:
        return f"A {facts['model']} model of {counted(facts['rows'], 'row')}, with no target."
    shares = zip(facts["classes"], facts["class_shares"], strict=True)
    return (
        f"A {facts['model']} model of {facts['target']}, from {counted(facts['rows'], 'row')}: "
        f"{some([f'{label} {percent(share)}%' for label, share in shares], 8)}."
    )


def column_rows(facts: dict[str, Any], most: int) -> list[list[str]]:
    """Return each column's name, how it is read, and notes. Of too many, those with notes."""
    names, rows = list(facts["columns"]), []
    if len(names) > most:
        names.sort(key=lambda name: name not in facts["notes"])
    for name in names[:most]:
        kind, missing = facts["columns"][name], facts["missing"].get(name)
        label = facts["distributions"].get(name) if kind != "category" else None
        gaps = missing and (f"{missing:.1%} missing" if missing >= 0.001 else "a few missing")
        notes = "; ".join(filter(None, [facts["notes"].get(name), gaps]))
        rows.append(
            [name, "ignored" if kind == "ignore" else f"{kind}, {label}" if label else kind, notes]
        )
    return rows


def leading_terms(facts: dict[str, Any]) -> list[tuple[str, float]]:
    """Return the few terms that matter most, with their importance."""
    least = 0.001 * (1 - max(facts["class_shares"]))  # a rare class has few points to move by
    return [term for term in facts["importance"].items() if term[1] > least][:_MOST_TERMS]
