"""The report on one model: what it has learned, and a few rows that show it."""

from __future__ import annotations

import os
from pathlib import PurePath
from typing import Any, NamedTuple

import numpy as np

from pusu.core.batch import Batch
from pusu.core.fitted import Fitted
from pusu.core.fitted.assessment import Assessment
from pusu.core.points import PointScale
from pusu.core.schema import Label
from pusu.core.wording import listed, share
from pusu.errors import quietly
from pusu.evaluation.validation import OutOfFold
from pusu.evaluation.verdict import UNJUDGED, is_rare, verdict_of
from pusu.explain.profiles import Profile, profiles_of
from pusu.explain.scorecard import obstacle, scorecard
from pusu.explain.telling import TopToken, telling_words
from pusu.io import Table
from pusu.kernels.arrays import Flags, Floats
from pusu.plots.terms import commonest
from pusu.preprocessing import read_batch
from pusu.report.notebook import explained_rows
from pusu.report.page import write_page
from pusu.report.privacy import FEWEST_ROWS, RARE_VALUES, Pooling
from pusu.report.tables import TextTable

_MOST_TEXTS = 6  # whose words are listed
_MOST_CLASSES = 24  # likewise
_MOST_READINGS = 500
_MOST_CARD_LINES = 250
_MOST_DOUBTFUL = 10
_FALSE_DOUBTS = 0.1  # the share of a rare event's doubtful labels that chance may account for
_SLIGHT = 0.0005  # an importance that rounds to 0.0 points


def write_report(
    path: str | os.PathLike[str],
    fitted: Fitted,
    assessment: Assessment | None,
    source: str,
    examples: Table | None = None,
    answers: OutOfFold | None = None,
) -> None:
    """Write the page about the data `source`. With no assessment, it says that none was made."""
    profiles = profiles_of(fitted)
    pooling = Pooling(fitted)
    doubtful = None
    with quietly():
        if answers is not None and assessment is not None:
            examples = answers.examples
            doubtful = _doubtful_labels(fitted, answers, is_rare(assessment))
        explained = [] if examples is None else _examples(fitted, examples)
    write_page(
        path,
        "model.html",
        source=source,
        fitted=fitted,
        assessment=assessment,
        verdict=UNJUDGED if assessment is None else verdict_of(assessment, fitted.settings.classic),
        terms=Terms.of(fitted, list(map(pooling.profile, profiles))),
        card=_card(fitted, profiles, pooling),
        examples=explained,
        doubtful=doubtful,
        readings=_readings(fitted),
        fewest_rows=FEWEST_ROWS,
        rare_values=RARE_VALUES,
    )


class Terms(NamedTuple):
    """The terms that move the probability, the most important first."""

    useful: list[Profile]
    columns: list[Profile]
    pairs: list[Profile]  # and triples
    idle: list[str]  # the columns that move nothing
    words: dict[str, list[tuple[Label, list[TopToken]]]]

    @classmethod
    def of(cls, fitted: Fitted, every: list[Profile]) -> Terms:
        words = telling_words(fitted)
        useful = [profile for profile in every if profile.importance >= _SLIGHT]
        used = {feature for profile in useful for feature in profile.features}
        texts = [profile.name for profile in every if profile.name in words][:_MOST_TEXTS]
        codes = commonest(fitted.summary.weights, _MOST_CLASSES)
        return cls(
            useful,
            [profile for profile in useful if profile.kind == "column"],
            [profile for profile in useful if profile.kind == "interaction"],
            [p.name for p in every if len(p.features) == 1 and used.isdisjoint(p.features)],
            {name: [(fitted.classes[at], words[name][at]) for at in codes] for name in texts},
        )


def _card(fitted: Fitted, profiles: list[Profile], pooling: Pooling) -> dict[str, Any] | None:
    """Return the scorecard of a model of two classes, if it has one that is short enough."""
    if len(fitted.classes) != 2 or obstacle(fitted):
        return None
    frame = scorecard(fitted, PointScale())
    if not 1 < frame.height <= _MOST_CARD_LINES:
        return None
    by_name = {profile.name: profile for profile in profiles}
    terms = [
        {
            "name": term["term"][0],
            "information_value": term["information_value"].sum(),
            "lines": pooling.card_lines(by_name[term["term"][0]], term.to_dicts()),
        }
        for term in frame[1:].partition_by("term")
    ]
    terms.sort(key=lambda term: -term["information_value"])
    return {"scale": PointScale(), "baseline": frame["points"][0], "terms": terms}


def _readings(fitted: Fitted) -> TextTable:
    """Tell how each column was read. Of very many columns, those with a note come first."""
    schema = fitted.schema
    rows = []
    names = list(schema.names[:_MOST_READINGS])
    if len(schema.names) > _MOST_READINGS:
        noted = [name for name, rule in schema.rules.items() if rule.note]
        names = list(dict.fromkeys(noted + names))[:_MOST_READINGS]
    labels = {n: getattr(family, "label", None) for family in fitted.families for n in family.names}
    for column in map(schema.column, names):
        kind = "ignored" if column.kind == "ignore" else column.kind
        spellings = f"missing where it says {listed(column.missing)}" if column.missing else ""
        rows.append(
            [
                column.name,
                f"{kind} ({label})" if (label := labels.get(column.name)) else kind,
                share(column.missing_share) if column.missing_share else "–",
                "; ".join(filter(None, [column.note, spellings])),
            ]
        )
    return TextTable("", ["Column", "Read as", "Missing", "Remarks"], rows, "<<><")


def _place(batch: Batch, row: int) -> str:
    return PurePath(batch.locate(row)).name  # the page is for others, who need not see the folders


def _varied_rows(probabilities: Floats) -> dict[int, str]:
    """Choose clear cases of the commonest predictions, then a middling row and the least sure."""
    predicted = probabilities.argmax(axis=1)
    order = np.argsort(probabilities.max(axis=1))
    counts = np.bincount(predicted)
    chosen: dict[int, str] = {}
    for code in np.argsort(-counts, kind="stable")[: min(np.count_nonzero(counts), 2)]:
        rows = order[predicted[order] == code]
        chosen[int(rows[len(rows) * 9 // 10])] = "A clear case"  # the surest is often a freak
    chosen.setdefault(int(order[len(order) // 2]), "A middling case")
    chosen.setdefault(int(order[0]), "The closest call")
    return chosen


def _examples(fitted: Fitted, rows: Table) -> list[tuple[Any, ...]]:
    """Return a few varied rows: the title, place and explanation of each. No text is quoted."""
    if not rows.rows or len(fitted.classes) < 2:
        return []
    batch = read_batch(rows, fitted.schema)
    titles = _varied_rows(fitted.probabilities(batch))
    explained = explained_rows(fitted, batch[np.array(list(titles))])
    return [
        (title, _place(batch, row), explanation)
        for (row, title), explanation in zip(titles.items(), explained, strict=True)
    ]


def _beyond_chance(answers: OutOfFold) -> Flags:
    """Flag the rows, of two classes, whose labels are too unlikely for chance to give so many.

    Among the rows that a class has a probability of at most p in, the sum of those probabilities
    is how many should be of that class (Benjamini and Hochberg's false discovery rate).
    """
    flags = np.zeros(len(answers.codes), np.bool_)
    for code in 0, 1:
        has_label = answers.codes == code
        stated = np.where(has_label, answers.label_probability, 1 - answers.label_probability)
        order = np.argsort(stated, kind="stable")
        expected = np.cumsum(stated[order])[has_label[order]]
        within = np.flatnonzero(expected <= _FALSE_DOUBTS * np.arange(1, len(expected) + 1))
        flags[order[has_label[order]][: within.max(initial=-1) + 1]] = True
    return flags


def _doubtful_labels(fitted: Fitted, answers: OutOfFold, rare: bool) -> TextTable | None:
    """List the wrongly predicted rows whose labels are least likely for their class's size."""
    is_wrong = answers.predicted != answers.codes
    if rare:  # nearly every event is predicted wrongly, and some are bound to come as a surprise
        is_wrong &= _beyond_chance(answers)
    wrong = np.flatnonzero(is_wrong)
    # Every row of a rare class has a low probability, which alone casts no doubt on its label.
    lifts = answers.label_probability / np.bincount(answers.codes)[answers.codes]
    worst = wrong[np.argsort(lifts[wrong], kind="stable")[:_MOST_DOUBTFUL]]
    if not len(worst):
        return None
    batch = read_batch(answers.sample.table[answers.rows[worst]], fitted.schema)
    rows = [
        [
            _place(batch, at),
            fitted.classes[answers.codes[row]],
            share(answers.label_probability[row]),
            fitted.classes[answers.predicted[row]],
        ]
        for at, row in enumerate(worst)
    ]
    return TextTable("", ["Row", "Label", "Its probability", "Predicted"], rows, "<<><")
