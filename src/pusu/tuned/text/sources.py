"""How each text column is cut into tokens, and how many of them a sample may hold."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from pusu.core.batch import LabelledBatch
from pusu.core.fitted import ModelSpec
from pusu.core.text import CHAR_GRAMS, PHRASES, TAGS, Columns, Text, TokenSource
from pusu.errors import DataError
from pusu.kernels.arrays import is_sparse
from pusu.tuned.constants import constants

_MOST_TEXT = 24 << 20  # in the units of `TokenSource.ends`: about five million tokens


def token_sources(spec: ModelSpec, rows: LabelledBatch) -> list[TokenSource]:
    """Return each text column as a source of tokens, or the columns of a sparse matrix."""
    if is_sparse(rows.batch.block):
        if spec.settings.columns:
            raise DataError("a sparse matrix is read as counts. To give `columns`, pass it dense.")
        return [Columns(spec.schema.names)]
    names = [feature.name for feature in spec.schema.features.values() if feature.kind == "text"]
    tags = {name: Text(name, TAGS) for name in names if spec.schema.column(name).kind == "tags"}
    finest: list[TokenSource] = [tags.get(name) or _finest_source(name, rows) for name in names]
    if affordable_share(rows, finest) >= 1:
        return finest
    return [tags.get(name) or Text(name, PHRASES) for name in names]


def _finest_source(name: str, rows: LabelledBatch) -> Text:
    """Cut more finely where there are few words to go by, in each text or in each class."""
    if (name, PHRASES) in rows.batch.bags:  # the folds of a validation are cut as the whole was
        return Text(name, PHRASES)
    size = rows.batch.text(name).offsets[-1]
    method = constants().text
    if size < method.short_text * len(rows) or size < method.little_text * rows.labels.classes:
        return Text(name, CHAR_GRAMS)
    return Text(name, PHRASES)


def affordable_share(rows: LabelledBatch, sources: Sequence[TokenSource]) -> float:
    """Return the share of the rows whose tokens may be held in memory at once."""
    size = sum(int(source.ends(rows.batch)[-1]) for source in sources)
    return _MOST_TEXT / max(size, 1)


def tokenized(rows: LabelledBatch, sources: Sequence[TokenSource]) -> LabelledBatch:
    """Return the rows with their bags of tokens kept."""
    for source in sources:
        rows = replace(rows, batch=source.tokenized(rows.batch))
    return rows


def encode_texts(spec: ModelSpec, rows: LabelledBatch) -> LabelledBatch:
    """Return the rows with their texts tokenised, if memory allows."""
    sources = token_sources(spec, rows)
    if affordable_share(rows, sources) < 1:
        return rows
    return tokenized(rows, sources)
