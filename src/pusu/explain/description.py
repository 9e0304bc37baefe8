"""A model as plain data, which `pusu show` and `pusu train` print."""

from typing import Any

from pusu.core.fitted import Fitted
from pusu.explain.profiles import profiles_of
from pusu.explain.telling import telling_words


def describe(fitted: Fitted) -> dict[str, Any]:
    schema, weights = fitted.schema, fitted.summary.weights
    labels = {n: getattr(family, "label", None) for family in fitted.families for n in family.names}
    profiles = profiles_of(fitted)
    return {
        "model": "tuned" if fitted.tuning else "classic",
        "target": schema.target.name,
        "rows": fitted.summary.rows,
        "classes": list(fitted.classes),
        "class_shares": (weights / weights.sum()).tolist(),
        "priors": dict(fitted.settings.priors)
        if isinstance(fitted.settings.priors, tuple)
        else None,
        "columns": {column.name: column.kind for column in schema.columns},
        "distributions": {name: label for name, label in labels.items() if label},
        "missing": {c.name: c.missing_share for c in schema.columns if c.missing_share},
        "notes": {column.name: column.note for column in schema.columns if column.note},
        "importance": {profile.name: profile.importance for profile in profiles},
        "pairs": [
            [s.feature for s in p.scales] for p in profiles if p.kind == "pair" and p.importance
        ],
        "words": {
            name: [[{"word": w.word, "odds": w.odds} for w in words] for words in by_class]
            for name, by_class in telling_words(fitted).items()
        },
    }
