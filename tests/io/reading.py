"""Reading a whole source as training and prediction do, with results that can be compared."""

import warnings
from contextlib import contextmanager
from dataclasses import dataclass

from pusu.core.batch import Coded
from pusu.core.schema import Schema
from pusu.errors import PusuWarning
from pusu.io import ReadOptions, Table, open_source
from pusu.io.cells import encode
from pusu.kernels import Strings
from pusu.preprocessing import (
    ParseDiagnostics,
    check_labels,
    infer,
    raw_labels,
    read_batch,
    settle_labels,
)


@dataclass
class Reading:
    schema: Schema
    features: dict
    labels: list
    notices: str  # one on each line

    @property
    def kinds(self):
        return {column.name: column.kind for column in self.schema.columns}


@contextmanager
def notices():
    """A list that holds the block's notices once it ends."""
    said = []
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", PusuWarning)
        yield said
    said += [str(warning.message) for warning in caught]


def as_list(values):
    """With None for every missing value, since NaN equals nothing."""
    if isinstance(values, Coded):
        return [values.values[code] if code >= 0 else None for code in values.codes]
    if isinstance(values, Strings):
        return values.tolist()
    return [None if value != value else value for value in values.tolist()]


def raw_cells(table, name):
    return as_list(encode(table.cells(name)))


def features_of(tables, schema, diagnostics=None):
    features = {name: [] for name in schema.features}
    for table in tables:
        batch = read_batch(table, schema, diagnostics)
        for name, values in features.items():
            values += as_list(
                batch.features[name] if name in batch.features else batch.number(name)
            )
    return features


def learn(data, target=None, kinds=None, **options):
    with notices() as said:
        source, diagnostics, labels = (
            open_source(data, ReadOptions(**options), target),
            ParseDiagnostics(),
            [],
        )
        sample = Table.concat(source.tables())
        schema = infer(sample, target=target, kinds=kinds or {}).schema
        features = features_of(source.tables(schema), schema, diagnostics)
        diagnostics.report_training(schema)
        if target:
            raw = raw_labels(sample, schema.target.name)
            counts = dict(zip(raw.values, raw.counts(), strict=True))
            classes = settle_labels(counts, schema, from_text=sample.from_text)
            check_labels(set(classes.values()) - {None}, target)
            labels = [classes.get(label) for label in as_list(raw)]
    return Reading(schema, features, labels, "\n".join(said))


def reread(data, schema, **options):
    with notices() as said:
        source, diagnostics = open_source(data, ReadOptions(**options)), ParseDiagnostics()
        features = features_of(source.tables(schema), schema, diagnostics)
        diagnostics.report_prediction(schema)
    return Reading(schema, features, [], "\n".join(said))
