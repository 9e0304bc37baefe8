"""The page for trying cases, and what it asks the service for.

The page itself holds nothing of the model, so it needs no token. It fetches `form_of` once, and
`try_case` as a person types.
"""

from __future__ import annotations

import base64
import hashlib
import math
import re
import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache
from importlib.resources import files
from string import Template
from typing import Any

import numpy as np

from pusu.core.schema import Column, Label
from pusu.core.text.characters import ROLES, normalize
from pusu.core.wording import share, visible
from pusu.errors import quietly
from pusu.explain import Explanation, Reason
from pusu.explain.description import describe, headline
from pusu.explain.values import show_odds
from pusu.io.mail import mime
from pusu.kernels import Role, Strings
from pusu.kernels.arrays import Floats
from pusu.service.edition import Edition

_MOST_CLASSES = 6
_MOST_BARS = 8
_MOST_MARKED_WORDS = 30
_MOST_CHOICES = 500
_MOST_CHARACTERS = 20_000  # of a text that is shown with its words marked
_LEAST_EVIDENCE = 0.01  # that is worth a bar
_UNITS = {"seconds": "seconds", "tags": "with commas between"}
_IMPLIED = "What that implies about the empty fields"
_LONGEST_BAR = math.log(1000)  # so that a zero count leaves the other bars in sight

Json = dict[str, Any]


@cache
def bare_page() -> tuple[str, str]:
    """Return the HTML, and the content security policy that allows its own script and no other."""
    folder = files("pusu.service") / "templates"
    script = (folder / "page.js").read_text("utf-8")
    style = (folder / "page.css").read_text("utf-8")
    html = Template((folder / "page.html").read_text("utf-8"))
    policy = (
        f"default-src 'none'; script-src {_hash(script)}; style-src {_hash(style)}; img-src data:; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    )
    return html.substitute(script=script, style=style), policy


def _hash(source: str) -> str:
    digest = hashlib.sha256(source.encode()).digest()
    return f"'sha256-{base64.b64encode(digest).decode()}'"


def form_of(edition: Edition) -> Json:
    """Return the form's fields, and what the model was trained on and how it was validated."""
    fields = [_field(edition, column) for column in edition.columns.values()]
    if edition.reads_mail:
        fields = [{"name": "mail", "label": "A mail, with its headers", "form": "mail"}]
    return {
        "checksum": edition.checksum,
        "target": visible(edition.model.target),
        "training": visible(headline(describe(edition.fitted))),
        "validation": _validation(edition),
        "fields": fields,
    }


def _validation(edition: Edition) -> Json:
    evaluation = edition.model.validation
    if evaluation is None:
        return {
            "tone": "doubtful",
            "headline": "The model has not been validated, so nothing shows how good it is.",
            "details": [],
        }
    verdict = evaluation._verdict
    details = [
        f"It was validated by {evaluation._result.method}.",
        *(caveat.message for caveat in verdict.caveats),
        *verdict.findings,
        *verdict.cautions,
    ]
    return {
        "tone": verdict.tone,
        "headline": visible(verdict.headline),
        "details": list(map(visible, details)),
    }


def _field(edition: Edition, column: Column) -> Json:
    field: Json = {
        "name": column.name,
        "label": visible(column.name),
        "form": column.form,
        "has_time": column.has_time,
        "percent": column.percent,
        "unit": "%" if column.percent else visible(column.symbol) or _UNITS.get(column.form),
        # Where training had no blanks, a blank is no different from an unknown.
        "may_be_blank": column.missing_share > 0 and column.kind not in ("text", "tags"),
    }
    if column.kind == "category":
        choices = edition.common_categories[column.name][:_MOST_CHOICES]
        field["choices"] = choices
        field["has_others"] = len(choices) < len(edition.categories[column.name])
    return field


def bytes_of_pasted_mail(text: str) -> bytes:
    """Return a mail's bytes. Whatever showed it has decoded it, by the charset that it names."""
    text = text.lstrip()
    raw = text.encode(errors="replace")
    charset = next(filter(None, map(mime.charset_of, mime.parse(raw).walk())), "")
    codec = mime.codec_of(charset) or "utf-8"
    with suppress(LookupError, ValueError):
        if "From:".encode(codec) == b"From:":  # else the headers could not be read
            return text.encode(codec)
    return raw


def try_case(edition: Edition, case: Json) -> Json:
    """Return what the page shows for a case. A key that is left out is unknown, and null blank."""
    model = edition.model
    table = [{name: case.get(name) for name in edition.fitted.schema.names}]
    unknown = [name for name in edition.columns if name not in case]
    unknown_features = {part.name for name in unknown for part in edition.columns[name].features}
    with quietly() as notices:
        (probabilities,) = model.predict_proba(table, without=unknown)
        (low,), (high,) = model.predict_interval(table, without=unknown)
        explanation = model.explain(table, without=unknown)
        (reasons,) = explanation.reasons(_MOST_MARKED_WORDS + len(unknown_features))

    if len(unknown) == len(edition.columns):
        base_rate = _outcomes(model.classes, np.exp(explanation.baseline))
        return {
            "checksum": edition.checksum,
            **base_rate,
            "reasons": [],
            "texts": [],
            "notices": [],
        }
    texts = [
        {"label": visible(name), "pieces": _marked_pieces(case[name], name, reasons)}
        for name, column in edition.columns.items()
        if column.kind == "text" and isinstance(case.get(name), str) and case[name].strip()
    ]
    return {
        "checksum": edition.checksum,
        **_outcomes(model.classes, probabilities, np.column_stack([low, high])),
        "reasons": _bars(explanation, reasons, unknown_features, probabilities.argmax()),
        "texts": texts,
        "notices": [visible(notice) for notice in dict.fromkeys(notices)],
    }


def _outcomes(
    classes: Sequence[Label], probabilities: Floats, intervals: Floats | None = None
) -> Json:
    """Return the likeliest classes, and what is left for the others."""
    order = np.argsort(-probabilities, kind="stable")
    likeliest = [
        {
            "label": visible(str(classes[at])),
            "probability": float(probabilities[at]),
            "shown": share(probabilities[at]),
            "interval": None if intervals is None else _interval(*intervals[at].tolist()),
        }
        for at in order[:_MOST_CLASSES]
    ]
    others = order[_MOST_CLASSES:]
    return {
        "classes": likeliest,
        "others": {"count": len(others), "shown": share(probabilities[others].sum())},
    }


def _interval(low: float, high: float) -> Json:
    ends = dict.fromkeys([share(low), share(high)])  # both may be "under 0.1%"
    return {"low": low, "high": high, "shown": " to ".join(ends)}


def _log_odds(odds: float) -> float:
    log_odds = math.log(odds) if odds else -math.inf
    return max(-_LONGEST_BAR, min(log_odds, _LONGEST_BAR))


def _bars(
    explanation: Explanation, reasons: Sequence[Reason], unknown: set[str], best: int
) -> list[Json]:
    """Return the strongest reasons. All that the `unknown` features add is one of them."""
    given = [reason for reason in reasons if reason.name not in unknown]
    odds_by_fact = {reason.fact: reason.odds for reason in given}
    evidence = dict(zip(explanation.names, explanation.evidence[0], strict=True))
    implied = sum(evidence[name] for name in unknown & evidence.keys())
    if np.ptp(implied) > _LEAST_EVIDENCE:
        # What is implied follows from the given facts, so it comes after them. Judged beside it,
        # a fact would be credited with undoing its own consequences.
        known = explanation.baseline + sum(evidence[name] for name in evidence.keys() - unknown)
        for reason in given:
            if not reason.is_word and reason.name in evidence:
                odds_by_fact[reason.fact] = _odds_ratio(known, known - evidence[reason.name], best)
        odds_by_fact[_IMPLIED] = _odds_ratio(known + implied, known, best)
    bars: list[Json] = [
        {"fact": visible(fact), "shown": f"× {show_odds(odds)}", "log_odds": _log_odds(odds)}
        for fact, odds in odds_by_fact.items()
    ]
    return sorted(bars, key=lambda bar: -abs(bar["log_odds"]))[:_MOST_BARS]


def _odds_ratio(after: Floats, before: Floats, position: int) -> float:
    """Return the factor by which a change of the scores moves one class's odds against the rest."""

    def logit(scores: Floats) -> float:
        return scores[position] - np.logaddexp.reduce(np.delete(scores, position))

    return math.exp(logit(after) - logit(before))


def _marked_pieces(text: str, column: str, reasons: Sequence[Reason]) -> list[Json]:
    """Cut a text into pieces, each with the log odds of the telling word that covers it, or 0."""
    if len(text) > _MOST_CHARACTERS:
        text = text[:_MOST_CHARACTERS] + "…"
    text = unicodedata.normalize("NFC", text)
    # A word is spelled as the tokeniser folds it, and folding can change a text's length.
    characters = normalize(Strings.of(list(text))).tolist()
    folded = "".join(characters).lower()
    origins = np.repeat(np.arange(len(text)), list(map(len, characters)))

    log_odds = np.zeros(len(text))
    words = [reason for reason in reasons if reason.is_word and reason.name == column]
    for reason in reversed(words):  # where words overlap, the strongest is painted last
        for start, end in _places_of(reason.value, folded):
            log_odds[origins[start] : origins[end - 1] + 1] = _log_odds(reason.odds)

    starts = [0, *(np.flatnonzero(np.diff(log_odds)) + 1)]
    return [
        {"text": visible(text[start:end].replace("\r", "")), "log_odds": float(log_odds[start])}
        for start, end in zip(starts, [*starts[1:], len(text)], strict=True)
    ]


def _places_of(word: str, folded: str) -> Iterator[tuple[int, int]]:
    """Yield where a word or a phrase stands by itself, as "win" does not in "window"."""

    def is_inside_a_word(at: int) -> bool:
        sides = folded[at - 1 : at + 1]
        return len(sides) == 2 and all(ROLES[ord(side)] == Role.LETTER for side in sides)

    is_cut_short = word.endswith("…")
    pattern = r"\s+".join(map(re.escape, word.removesuffix("…").split()))
    for match in re.finditer(pattern, folded):
        start, end = match.span()
        if not is_inside_a_word(start) and (is_cut_short or not is_inside_a_word(end)):
            yield start, end
