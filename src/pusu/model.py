"""`Model`: what training returns, and what a model file holds."""

from __future__ import annotations

import io
import os
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from pusu.core.batch import Batch
from pusu.core.fitted import Fitted
from pusu.core.fitted.intervals import USUAL_LEVEL, check_level, probability_intervals
from pusu.core.points import PointScale
from pusu.core.schema import Kind, Label, Schema
from pusu.core.wording import counted
from pusu.errors import DataError, DataTypeError, notify
from pusu.io import Source, as_table, is_dask_frame, open_source
from pusu.io.forks import check_polars_works
from pusu.kernels import use_threads
from pusu.kernels.arrays import Array, Floats
from pusu.preprocessing import RowReader
from pusu.training import (
    Data,
    LocalData,
    PredictionReader,
    Trained,
    Without,
    forget,
    recalibrate,
    update,
)
from pusu.training.reading import ColumnNames, RowNotices, names_of

if TYPE_CHECKING:
    import polars as pl
    from onnx import ModelProto

    from pusu.evaluation.validation import OutOfFold
    from pusu.explain import Explanation
    from pusu.report.results import Drift, Evaluation

_MOST_READERS = 64  # one for each set of unknown columns


def source_of(table: Any) -> Source:
    """Return a table's rows. A list of strings is texts here, even where they look like paths."""
    if is_dask_frame(table):
        from pusu.distributed import PartitionSource

        return PartitionSource(table)
    are_paths = isinstance(table, list | tuple) and table and isinstance(table[0], os.PathLike)
    if are_paths or isinstance(table, str | os.PathLike | Source):
        return open_source(table)
    return open_source(as_table(table))


def _fitted_of(other: Any) -> Fitted:
    """Return what a model, a fitted estimator or a model file holds."""
    if isinstance(other, str | os.PathLike):
        from pusu.store import load_fitted

        return load_fitted(other)
    model = getattr(other, "model_", other)
    if not isinstance(model, Model):
        raise DataTypeError(
            "against must be a pusu.Model, a fitted pusu estimator or the path of a model file, "
            f"not {type(other).__name__}."
        )
    return model._fitted


def _unpickle(contents: bytes, n_jobs: int | None) -> Model:
    """Pickles name this function, so it must keep its module, name and arguments."""
    from pusu.store import read_fitted

    return Model(Trained(read_fitted(io.BytesIO(contents), "the pickle")), n_jobs)


class Model:
    """A fitted classifier. Get one from `pusu.train`, `pusu.load` or an estimator's `model_`.

    A table is a pandas, Polars or Arrow table, a NumPy array, a sparse matrix of counts, a list
    of strings, mails as `email.message.Message`, or the path of a file or a mailbox. Any thread may
    predict at any time, also during `update`.
    """

    def __init__(
        self, state: Trained, n_jobs: int | None = None, answers: OutOfFold | None = None
    ) -> None:
        # Learning puts a whole new state in place of this one, so readers need no lock.
        self._state = Trained(state.fitted, state.sample)
        self._n_jobs = n_jobs
        self._answers = answers  # of the validation, with the rows that its report shows
        self._locks: dict[int, threading.Lock] = {}
        self._readers: tuple[object, dict[tuple[str, ...], tuple[Without, RowReader]]] = None, {}
        self._row_notices = RowNotices()

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickle carries the model file's bytes, and so opens in later releases too."""
        try:
            return _unpickle, self.__getstate__()
        except DataError:  # no file could hold it, as with labels of the user's own type
            return Model, (Trained(self._fitted), self._n_jobs)

    def __getstate__(self) -> tuple[bytes, int | None]:
        """Give the file's bytes also to skops, MLflow's format, which calls no function to load."""
        from pusu.store import write_fitted

        stream = io.BytesIO()
        write_fitted(self._fitted, stream)
        return stream.getvalue(), self._n_jobs

    def __setstate__(self, state: tuple[bytes, int | None]) -> None:
        vars(self).update(vars(_unpickle(*state)))

    def __copy__(self) -> Model:
        return Model(Trained(self._fitted), self._n_jobs)  # what is fitted never changes

    def __deepcopy__(self, memo: Any) -> Model:
        return self.__copy__()

    def __repr__(self) -> str:
        fitted = self._fitted
        kind = "tuned" if fitted.tuning else "classic"
        classes = "1 class" if len(self.classes) == 1 else f"{len(self.classes):,} classes"
        columns = counted(len(fitted.schema.names), "column")
        rows = counted(fitted.summary.rows, "row")
        return f"<pusu.Model: {kind}, target {self.target!r}, {classes}, {columns}, {rows}>"

    def _repr_html_(self) -> str:
        from pusu.report.notebook import model_html

        return model_html(self._fitted)

    @property
    def _fitted(self) -> Fitted:
        return self._state.fitted

    @property
    def classes(self) -> list[Label]:
        """The sorted labels. Probabilities come in this order."""
        return list(self._fitted.classes)

    @property
    def target(self) -> str:
        """The name of the column of labels."""
        return self._fitted.schema.target.name

    @property
    def columns(self) -> dict[str, Kind]:
        """Each column's kind: number, category, text, tags, date or ignore."""
        return {column.name: column.kind for column in self._fitted.schema.columns}

    @property
    def validation(self) -> Evaluation | None:
        """The figures of `validate=True` or `pusu train`, or None. An update outdates them."""
        fitted = self._fitted
        if fitted.validation is None:
            return None
        from pusu.report.results import Evaluation

        answers = None if fitted.validation.outdated else self._answers
        return Evaluation(fitted, fitted.validation, answers=answers)

    def _batches(self, fitted: Fitted, table: Any, without: ColumnNames = None) -> Iterator[Batch]:
        reader = PredictionReader(fitted, Without.of(fitted.schema, without))
        yield from (batch for batch, _ in reader.batches(source_of(table)))
        reader.report()

    def _score(
        self,
        fitted: Fitted,
        table: Any,
        score: Callable[[Fitted, Batch], Array],
        without: ColumnNames = None,
    ) -> Array:
        with use_threads(self._n_jobs):
            parts = [score(fitted, batch) for batch in self._batches(fitted, table, without)]
        return parts[0] if len(parts) == 1 else np.concatenate(parts)

    def predict_proba(self, table: Any, *, without: ColumnNames = None) -> Floats:
        """Return each row's probability of each class.

        Parameters
        ----------
        table : table
            The rows.
        without : list of str, optional
            Columns that are not known, which differs from being blank. They may be absent.

        Returns
        -------
        ndarray of shape (rows, classes)
            For a Dask frame, a Dask array.
        """
        if is_dask_frame(table):
            from pusu.distributed import score_partitions

            return score_partitions(table, self, "predict_proba", without=without)
        return self._score(self._fitted, table, Fitted.probabilities, without)

    def predict_interval(
        self, table: Any, level: float = 0.9, *, without: ColumnNames = None
    ) -> tuple[Floats, Floats]:
        """Return how far each true probability may be from the stated one, for lack of rows.

        The interval is wide where few training rows were like this one. It does not cover a change
        in the world, nor a pattern that the model cannot express.

        Parameters
        ----------
        table : table
            The rows.
        level : float
            The share of true probabilities that the intervals should hold.
        without : list of str, optional
            Columns that are not known, which differs from being blank. They may be absent.

        Returns
        -------
        low, high : ndarray of shape (rows, classes)
            For a Dask frame, Dask arrays.
        """
        ends = self._interval_ends(table, check_level(level), without)
        return ends[:, 0], ends[:, 1]

    def _interval_ends(self, table: Any, level: float, without: ColumnNames) -> Any:
        if is_dask_frame(table):
            from pusu.distributed import score_partitions

            return score_partitions(table, self, "_interval_ends", level=level, without=without)
        intervals = partial(probability_intervals, level=level)
        return self._score(self._fitted, table, intervals, without)

    def predict(
        self,
        table: Any,
        costs: Mapping[Label, float | str] | None = None,
        *,
        max_error: float | None = None,
        without: ColumnNames = None,
    ) -> Array:
        """Return the most probable class of each row, or the one of least expected cost.

        Parameters
        ----------
        table : table
            The rows.
        costs : dict, optional
            Maps a class to the cost of getting one of its rows wrong: a number, or the name of
            a column with each row's amount. The rest cost 1.
        max_error : float, optional
            Answer None for the least sure rows, so that at most this share of the other answers
            is wrong. It needs `validation`, and cannot be combined with `costs`.
        without : list of str, optional
            Columns that are not known, which differs from being blank. They may be absent.

        Returns
        -------
        ndarray of shape (rows,)
            For a Dask frame, a Dask array.
        """
        fitted = self._fitted
        if is_dask_frame(table):
            from pusu.distributed import score_partitions

            return score_partitions(
                table, self, "predict", costs=costs, max_error=max_error, without=without
            )
        if costs is None and max_error is None:
            return fitted.labels[self._score(fitted, table, Fitted.most_probable, without)]
        from pusu.explain.answers import Answers

        answers = Answers(fitted, costs=costs, max_error=max_error)
        reader = PredictionReader(fitted, Without.of(fitted.schema, without))
        with use_threads(self._n_jobs):
            labels = [
                chunk.columns["prediction"]
                for batch, part in reader.batches(source_of(table), answers.amounts)
                for chunk in answers.chunks(batch, part)
            ]
        reader.report()
        return np.concatenate(labels)

    def predict_frame(
        self,
        table: Any,
        *,
        keep: str | Sequence[str] = (),
        reasons: int = 0,
        toward: Label | None = None,
        top: int | None = None,
        costs: Mapping[Label, float | str] | None = None,
        max_error: float | None = None,
        without: ColumnNames = None,
        interval: bool = False,
    ) -> Any:
        """Return the columns of `pusu predict` as a data frame.

        Parameters
        ----------
        table : table
            The rows.
        keep : str or list of str
            Columns of the table to put first.
        reasons : int
            Add `reason_1` and so on, and then each one's `_column`, `_value` and `_odds`.
        toward : label, optional
            Give only the reasons that raise this class, by single column.
        top : int, optional
            Give `class_1`, `probability_1` and so on for this many of the likeliest classes, in
            place of `p_<class>` for every class.
        costs, max_error, without
            As for `predict`. A column of amounts in `costs` adds `expected_gain`: what deciding
            for the event saves in that row.
        interval : bool
            Add `low_<class>` and `high_<class>`: the 90% interval of `predict_interval`.

        Returns
        -------
        data frame
            For a pandas table, pandas with the same index; for an Arrow table, Arrow; and for any
            other table, Polars.
        """
        import polars as pl

        from pusu.explain.answers import Answers
        from pusu.io.frames import in_library_of

        check_polars_works("build a frame of predictions")
        fitted = self._fitted
        unknown = Without.of(fitted.schema, without)
        reader = PredictionReader(fitted, unknown, singly=True)
        answers = Answers(
            fitted,
            reasons=reasons,
            toward=toward,
            top=top,
            level=USUAL_LEVEL if interval else None,
            costs=costs,
            max_error=max_error,
        )
        keep = [keep] if isinstance(keep, str) else list(map(str, keep))
        frames = []
        spellings = {}  # of the kept columns, as the table has them
        with use_threads(self._n_jobs):
            for batch, part in reader.batches(source_of(table), [*keep, *answers.amounts]):
                frames.append(answers.frame(batch, part, keep))
                spellings = {name: part.find(name) for name in keep}
        reader.report()
        return in_library_of(table, pl.concat(frames, how="vertical_relaxed"), spellings)

    def evaluate(
        self,
        table: Any,
        y: Any = None,
        *,
        event: Label | None = None,
        costs: Mapping[Label, float | str] | None = None,
        by: str | Sequence[str] | None = None,
        against: Any = None,
    ) -> Evaluation:
        """Judge the model on labelled rows that it was not trained on, as `pusu evaluate` does.

        Parameters
        ----------
        table : table
            The rows. A file is streamed.
        y : array-like, optional
            The labels, unless the table holds the target column.
        event : label, optional
            Of two classes, the one that rates and deciles speak of. By default, the model's.
        costs : dict, optional
            As for `predict`. The figures then tell what the decisions cost and gain.
        by : str or list of str, optional
            Columns whose values part the rows into at most 100 segments, which are also judged
            apart. A number or a date of many values is cut into five bands.
        against : Model, fitted pusu estimator or path, optional
            Another model with the same classes, which is judged on the same rows. The figures
            then tell which of the two is better.

        Returns
        -------
        Evaluation
            With `to_dict()` and `save_report(path)`. Each of its warnings is also a notice.
        """
        from pusu.evaluation.scoring import evaluate
        from pusu.report.results import Evaluation

        fitted = self._fitted
        data = self._data(table, y, None)
        other = None if against is None else _fitted_of(against)
        if by is None:
            by = []
        names = list(map(str, by)) if isinstance(by, list | tuple) else [str(by)]
        with use_threads(self._n_jobs):
            assessment, examples = evaluate(fitted, data, costs, event, names, other)
        for caveat in assessment.all_caveats:
            notify(caveat.message)
        return Evaluation(fitted, assessment, examples=examples)

    def monitor(self, table: Any) -> Drift:
        """Tell whether rows are like those of training, as `pusu monitor` does.

        Parameters
        ----------
        table : table
            The rows, which need no labels. A file is streamed. If they have the column of the
            `group` or of the weights, it is used as in training.

        Returns
        -------
        Drift
            With `to_dict()` and `save_report(path)`.
        """
        from pusu.evaluation.drift import monitor
        from pusu.report.results import Drift

        fitted = self._fitted
        with use_threads(self._n_jobs):
            return Drift(monitor(fitted, source_of(table)))

    def predict_one(
        self, row: Mapping[Any, Any], *, without: ColumnNames = None
    ) -> dict[Label, float]:
        """Return each class's probability for one row, quickly.

        An unseen category, or a number far outside those of training, gets a notice the first five
        times that its column has one.

        Parameters
        ----------
        row : dict
            The values by column. A key that is left out is a blank.
        without : list of str, optional
            Columns that are not known, which differs from being blank. They may be absent.

        Returns
        -------
        dict
            The probability by class.
        """
        fitted = self._state.fitted
        if without is None and (answer := fitted.score_clean_row(row)):
            return answer
        unknown, read = self._reader(fitted.schema, names_of(without))
        features = read(row) | unknown.blanks
        if not unknown.features and (answer := fitted.score_clean_row(features)):
            return answer
        probabilities = fitted.row_probabilities(features, frozenset(unknown.blanks))
        self._row_notices.check(fitted, features)
        return dict(zip(fitted.classes, probabilities, strict=True))

    def _reader(self, schema: Schema, without: tuple[str, ...]) -> tuple[Without, RowReader]:
        """Return the reader of single rows for these unknown columns, made once for a schema."""
        cached_schema, readers = self._readers
        if cached_schema is not schema or len(readers) > _MOST_READERS:
            readers = {}
            self._readers = schema, readers  # in one step, since other threads read both
        if without not in readers:
            unknown = Without.of(schema, without)
            readers[without] = unknown, RowReader(unknown.schema)
        return readers[without]

    def explain(self, table: Any, *, without: ColumnNames = None) -> Explanation:
        """Return the evidence behind each row's probabilities.

        Parameters
        ----------
        table : table
            The rows.
        without : list of str, optional
            Columns that are not known, which differs from being blank. They may be absent.

        Returns
        -------
        Explanation
            With `baseline`, `names`, `evidence`, `reasons(n)`, `by_column()` and `to_shap()`. It
            shows as HTML in a notebook.
        """
        from pusu.report.notebook import NotebookExplanation

        fitted = self._fitted
        source = source_of(table)
        return NotebookExplanation(fitted, list(self._batches(fitted, source, without)), source)

    def likelihood(
        self,
        column: str,
        value: Any = None,
        between: tuple[float, float] | None = None,
        *,
        empirical: bool = False,
    ) -> dict[Label, Any]:
        """Return what a classic model expects of one column, in each class.

        Parameters
        ----------
        column : str
            The column's name.
        value : optional
            A category, a word or a number, whose probability or density is wanted.
        between : (low, high), optional
            An interval whose probability is wanted. It includes its ends, which may be infinite.
        empirical : bool
            Give the plain share of the class's training rows that lie in the interval. Only the
            ``kernel`` distribution keeps the values to count.

        Returns
        -------
        dict
            A number for each class. With neither `value` nor `between`, a dict for each class: of
            every category's or word's probability, or of parameters such as ``mean`` and ``sd``.
        """
        from pusu.explain.likelihood import ColumnLikelihood

        return ColumnLikelihood(self._fitted, str(column)).by_class(value, between, empirical)

    def update(
        self, table: Any, y: Any = None, sample_weight: Any = None, *, label: Label | None = None
    ) -> Model:
        """Learn more rows, in place. On an error nothing changes.

        Parameters
        ----------
        table : table
            The rows.
        y : array-like, optional
            The labels, unless the table holds the target column. A new label is a new class.
        sample_weight : array-like, optional
            How many times each row counts.
        label : label, optional
            The class of all the rows, in place of `y` or the target column.

        Returns
        -------
        Model
            This model.
        """
        return self._learn(update, self._data(table, y, sample_weight, label))

    def forget(
        self, table: Any, y: Any = None, sample_weight: Any = None, *, label: Label | None = None
    ) -> Model:
        """Un-learn rows that were learned, in place. On an error nothing changes.

        Parameters
        ----------
        table, y, sample_weight, label
            As they were given to training or to `update`.

        Returns
        -------
        Model
            This model.
        """
        return self._learn(forget, self._data(table, y, sample_weight, label))

    def recalibrate(self, table: Any, y: Any = None) -> Model:
        """Correct the probabilities by recent labelled rows, in place. On an error nothing changes.

        It fits a slope and the classes' offsets, as far as the rows prove them, and folds them into
        the model, so reasons and exports follow. The rows are not learned. A classic model cannot
        be recalibrated.

        Parameters
        ----------
        table : table
            Rows that the model has not learned, of every class, in the shares in which they occur.
        y : array-like, optional
            The labels, unless the table holds the target column.

        Returns
        -------
        Model
            This model.
        """
        return self._learn(recalibrate, self._data(table, y, None))

    def _data(
        self, table: Any, y: Any, sample_weight: Any, label: Label | None = None
    ) -> LocalData:
        return LocalData.of(source_of(table), self._fitted.schema, y, sample_weight, label)

    def _learn(self, change: Callable[[Trained, Data], Trained], data: Data) -> Model:
        # A lock for each process: one that was held at a fork would never be released.
        with self._locks.setdefault(os.getpid(), threading.Lock()), use_threads(self._n_jobs):
            self._state = change(self._state, data)
        return self

    def scorecard(
        self, base_points: float = 600, base_odds: float = 50, pdo: float = 20
    ) -> pl.DataFrame:
        """List the model as a table, in which a row's points add up to its score.

        Parameters
        ----------
        base_points, base_odds : float
            Odds of `base_odds` to 1 against the event score `base_points`.
        pdo : float
            The points that double the odds against the event.

        Returns
        -------
        polars.DataFrame
            A row for the baseline and one for each bin: ``term``, ``bin``, ``rows``,
            ``event_rate``, ``evidence``, ``points`` and ``information_value``. With more than two
            classes, ``rate_<class>`` and ``evidence_<class>`` replace the last four.
        """
        from pusu.explain.scorecard import scorecard

        check_polars_works("build a scorecard")
        return scorecard(self._fitted, PointScale(base_points, base_odds, pdo))

    def to_sql(
        self,
        table: str,
        dialect: str,
        *,
        costs: Mapping[Label, float | str] | None = None,
        points: bool = False,
        base_points: float = 600,
        base_odds: float = 50,
        pdo: float = 20,
    ) -> str:
        """Write one SELECT that scores a table inside its database.

        Parameters
        ----------
        table : str
            The name of a table or a view, such as ``"sales.customers"``.
        dialect : {"duckdb", "sqlite", "postgres"}
            The database that runs the query.
        costs : dict, optional
            As for `predict`: the prediction is then the class of least expected cost. A cost that
            names a column of amounts adds the column ``expected_gain``.
        points : bool
            Whether to add the scorecard's score, as the column ``points``.
        base_points, base_odds, pdo : float
            The scale of the points, as for `scorecard`.

        Returns
        -------
        str
            A query for the table's columns, ``prediction``, and ``p_<class>`` for each class.
        """
        from pusu.export import to_sql
        from pusu.preprocessing.costs import Costs

        fitted = self._fitted
        scale = PointScale(base_points, base_odds, pdo) if points else None
        return to_sql(fitted, table, dialect, Costs.of(costs, fitted), scale)

    def to_onnx(self) -> ModelProto:
        """Build an ONNX model that gives the same probabilities. It needs the extra ``onnx``.

        Returns
        -------
        onnx.ModelProto
            It has an input of shape (rows,) for each column: strings for a category, with ``""``
            for missing, and doubles with NaN for a number or a date (days since 1970). A model
            trained on an array has the one input ``X``. The outputs are ``probabilities`` and
            ``label``.
        """
        from pusu.export.onnx import to_onnx

        return to_onnx(self._fitted)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a model file. Whatever happens, the path holds the old file or the new, whole.

        Parameters
        ----------
        path : str or path
            The file to write, by custom ending in ``.pusu``.
        """
        from pusu.store import save_fitted

        save_fitted(self._fitted, path)
