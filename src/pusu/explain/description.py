"""A model as plain data and as phrases, for `pusu show`, `pusu train` and notebooks."""

import math
from typing import Any

from pusu.classic.distribution import distributions_of
from pusu.core.fitted import Fitted
from pusu.core.schema import NO_TARGET
from pusu.core.wording import counted, some
from pusu.explain.profiles import Profile, profiles_of
from pusu.explain.telling import telling_words

_MOST_TERMS = 10


def describe(fitted: Fitted) -> dict[str, Any]:
    """Return what `pusu show --json` prints."""
    schema = fitted.schema
    weights = fitted.summary.weights
    priors = fitted.settings.priors
    profiles = profiles_of(fitted)
    return {
        "model": "classic" if fitted.settings.classic else "tuned",
        "target": schema.target.name,
        "rows": fitted.summary.rows,
        "classes": list(fitted.classes),
        "class_shares": (weights / weights.sum()).tolist(),
        "priors": dict(priors) if isinstance(priors, tuple) else None,
        "columns": {column.name: column.kind for column in schema.columns},
        "distributions": distributions_of(fitted.families),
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
    decimals = max(1, -math.floor(math.log10(gap))) if gap > 0 else 1
    return f"{100 * share:.{decimals}f}"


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
    names = list(facts["columns"])
    if len(names) > most:
        names.sort(key=lambda name: name not in facts["notes"])
    return [[name, _how_read(facts, name), _notes_on(facts, name)] for name in names[:most]]


def _how_read(facts: dict[str, Any], name: str) -> str:
    kind: str = facts["columns"][name]
    if kind == "ignore":
        return "ignored"
    if kind != "category" and name in facts["distributions"]:
        return f"{kind}, {facts['distributions'][name]}"
    return kind


def _notes_on(facts: dict[str, Any], name: str) -> str:
    notes = [facts["notes"][name]] if name in facts["notes"] else []
    missing = facts["missing"].get(name, 0)
    if missing >= 0.001:
        notes.append(f"{missing:.1%} missing")
    elif missing:
        notes.append("a few missing")
    return "; ".join(notes)


def leading_terms(facts: dict[str, Any]) -> list[tuple[str, float]]:
    """Return the few terms that matter most, with their importance."""
    least = 0.001 * (1 - max(facts["class_shares"]))  # a rare class has few points to move by
    return [term for term in facts["importance"].items() if term[1] > least][:_MOST_TERMS]
