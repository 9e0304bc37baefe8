"""From a request's rows and options to its answer, or to its lesson. `Model` does the scoring."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError
from starlette.datastructures import QueryParams
from starlette.exceptions import HTTPException

from pusu.core.parsing.values import category_of
from pusu.core.schema import Label
from pusu.core.spelling import Typed, class_named, match_labels
from pusu.core.wording import jsonable, listed, shown
from pusu.errors import DataError, notify, quietly
from pusu.io.mail.message import mail_row
from pusu.io.names import flattened, match_names
from pusu.model import Model
from pusu.service.edition import Edition

MAX_ROWS = 10_000
MAX_ANSWER_VALUES = 1_000_000
_VALUES_OF_A_REASON = 4

Row = dict[str, Any]


class Options(BaseModel):
    """The query parameters of `POST /predict`, which are the options of `pusu predict`."""

    model_config = ConfigDict(extra="forbid")

    keep: list[str] = Field([], description="A key to copy from the row to its answer.")
    reasons: int = Field(0, ge=0, le=100, description="Add so many of the strongest reasons.")
    toward: str | None = Field(None, description="Give only the reasons that raise this class.")
    top: int | None = Field(None, ge=1, description="Give only so many of the likeliest classes.")
    interval: bool = Field(False, description="Add a 90% interval for each probability.")
    cost: list[str] = Field([], description="CLASS=C: the cost of getting that class wrong.")
    without: list[str] = Field([], description="A column that is not known, rather than blank.")
    max_error: float | None = Field(
        None, gt=0, lt=1, description="Predict null for the least sure rows, to err this seldom."
    )

    @classmethod
    def parse(cls, query: QueryParams) -> Options:
        given: dict[str, Any] = {}
        for spelling, value in query.multi_items():
            name = spelling.replace("-", "_")
            if name not in cls.model_fields:
                names = listed(cls.model_fields, 10)
                raise DataError(f"there is no option {shown(spelling)}. The options are {names}.")
            if cls.model_fields[name].annotation == list[str]:
                given.setdefault(name, []).append(value)
            elif name in given:
                raise DataError(f"the option {name} is given twice.")
            elif name == "interval" and not value:  # a bare flag, as on the command line
                given[name] = True
            else:
                given[name] = value
        try:
            return cls(**given)
        except ValidationError as error:
            fault = error.errors()[0]
            raise DataError(f"{fault['loc'][0]}={shown(fault['input'])}: {fault['msg']}.") from None

    def values_of_a_row(self, classes: int) -> int:
        """Return about how many values one row's answer holds."""
        listed_classes = min(self.top or classes, classes)
        of_a_class = 1 + bool(self.top) + 2 * self.interval  # a probability, a name and two ends
        return listed_classes * of_a_class + _VALUES_OF_A_REASON * self.reasons + len(self.keep)

    def costs(self, classes: Sequence[Label]) -> dict[Label, Any] | None:
        costs: dict[str, Any] = {}
        for text in self.cost:
            label, _, cost = text.rpartition("=")  # a class such as <=50K holds one too
            if not label or label in costs:
                raise DataError(f"give cost=CLASS=C once for a class, and not {shown(text)}.")
            costs[label] = cost
            with suppress(ValueError):
                costs[label] = float(cost)
        return match_labels(Typed(costs), classes, "costs") or None


def row_of_mail(edition: Edition, mail: bytes) -> Row:
    row = mail_row(mail)
    if absent := [name for name in edition.columns if name not in row]:
        raise DataError(f"the model is not one of mail: it reads {listed(absent)}. Send JSON.")
    if not mail.strip():
        raise DataError("the mail is empty.")
    return row


def rows_of(edition: Edition, body: Any) -> list[Row]:
    """Return the rows of a JSON body, which is one row or a list of them."""
    items = body if isinstance(body, list) else [body]
    if len(items) > MAX_ROWS:
        raise HTTPException(413, f"there are {len(items):,} rows, but the limit is {MAX_ROWS:,}.")
    return [_checked_row(edition, item, number) for number, item in enumerate(items, 1)]


def _checked_row(edition: Edition, item: Any, number: int) -> Row:
    columns = edition.columns
    if not isinstance(item, dict):
        raise DataError(
            f"row {number} is {shown(item)}, but a row is a JSON object with keys such as "
            f"{listed(columns)}."
        )
    row = flattened(item, columns)
    spellings = _spellings(edition, columns, row)
    if columns and not spellings:  # it would get the base rate, which looks like an answer
        keys = f" Its keys are {listed(row)}." if row else ""
        raise DataError(f"row {number} has none of the model's columns: {listed(columns)}.{keys}")
    for name, key in spellings.items():
        if isinstance(row[key], list | dict) and columns[name].kind != "tags":
            raise DataError(f"row {number}: {name!r} takes one value, not {shown(row[key])}.")
    return row


def _spellings(edition: Edition, names: Iterable[str], row: Row) -> dict[str, str]:
    """Return the key under which the row has each of these columns, whatever its case."""
    return match_names(names, row, edition.fitted.schema.target.keep_case)


def _table(edition: Edition, rows: list[Row], others: Sequence[str]) -> list[Row]:
    """Give all rows the same keys: the model's columns, and `others`. What is left out is blank."""
    table = []
    for row in rows:
        keys = _spellings(edition, others, row)
        cells = {name: row[keys[name]] if name in keys else None for name in others}
        table.append(cells | edition.reader.complete(row))
    return table


def answer_plain_row(edition: Edition, body: Any) -> Row | None:
    """Answer one row with no options, without building a table.

    Return None for a body that needs `answer_rows`, which has more to say about an odd row.
    """
    if not isinstance(body, dict) or edition.columns.keys().isdisjoint(body):
        return None
    try:
        with quietly() as notices:
            probabilities = edition.model.predict_one(body)
    except DataError:
        return None
    if notices:
        return None
    answer = {"prediction": jsonable(max(probabilities, key=probabilities.__getitem__))}
    for label, probability in probabilities.items():
        answer[f"p_{label}"] = probability
    return answer


def answer_rows(edition: Edition, rows: list[Row], options: Options) -> list[Row]:
    """Return an answer for each row. The notices, which are about all, go with the first."""
    if not rows:
        return []
    classes = edition.model.classes
    values = options.values_of_a_row(len(classes))
    if len(rows) * values > MAX_ANSWER_VALUES:
        raise HTTPException(
            413,
            f"the answer would hold {len(rows) * values:,} values, but the limit is "
            f"{MAX_ANSWER_VALUES:,}. Send fewer rows, or ask for less with top and reasons.",
        )
    costs = options.costs(classes)
    amounts = [cost for cost in (costs or {}).values() if isinstance(cost, str)]
    with quietly() as notices:
        frame = edition.model.predict_frame(
            _table(edition, rows, [*options.keep, *amounts]),
            keep=options.keep,
            reasons=options.reasons,
            toward=class_named(options.toward, classes),
            top=options.top,
            costs=costs,
            max_error=options.max_error,
            without=options.without,
            interval=options.interval,
        )
    answers: list[Row] = jsonable(frame.to_dicts())
    if notices:
        answers[0]["notices"] = list(dict.fromkeys(notices))
    return answers


def lesson_of(
    edition: Edition, rows: list[Row], query: Mapping[str, str], forget: bool
) -> Callable[[Model], None]:
    """Return the change that these rows make to a model. `label=` in the query labels them all."""
    schema = edition.fitted.schema
    target = schema.target.name
    if unknown := [name for name in query if name != "label"]:
        raise DataError(f"there is no option {listed(unknown)}. The only one is 'label'.")
    if not rows:
        raise DataError("the list holds no rows.")
    unread = [name for name in schema.names if name not in edition.columns]
    weights = [schema.weight] if schema.weight and schema.weight in rows[0] else []
    with quietly() as notices:
        table = _table(edition, rows, [*unread, *weights, target])
    for number, row in enumerate(table, 1):
        if "label" in query:
            label = class_named(query["label"], edition.model.classes)
            if row[target] not in (None, label):
                labels = listed([row[target], label])
                raise DataError(f"row {number} has two labels, its own and the query's: {labels}.")
            row[target] = label
        if isinstance(row[target], list | dict) or category_of(row[target]) is None:
            raise DataError(
                f"row {number} has no label. Put it under {target!r}, or add ?label=CLASS."
            )

    def change(model: Model) -> None:
        before = model.classes
        if forget:
            model.forget(table)
        else:
            model.update(table)
        for notice in notices:
            notify(notice)
        if new := [label for label in model.classes if label not in before]:
            notify(f"New to the model, beside {listed(before)}: the class {listed(new)}.")

    return change
