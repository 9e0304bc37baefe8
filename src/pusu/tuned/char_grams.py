"""Counting each text on the sample, with character n-grams where a test says that they pay."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from pusu.core.batch import Labels
from pusu.core.terms.weighted_words import GROUPS
from pusu.core.text import CHAR_GRAMS, Text, TokenSource
from pusu.tuned.copies import bag_fingerprints
from pusu.tuned.examples import Examples, choose_examples
from pusu.tuned.sample import TuningSample
from pusu.tuned.tokens import CountedText, WeightedTokens, left_out_text
from pusu.tuned.weights import ALONE, WeightFit, fit_weights

_SMOOTHING = 2.0  # texts share far more n-grams than words by chance
_TEST_SIZE = 200_000  # examples times classes
_LEAST_GAIN, _LEAST_SHARE = 2.5, 0.01  # in log loss summed over the rows, and as a share of it


def count_texts(sample: TuningSample, labels: Labels, unit: float) -> list[CountedText]:
    """Return each text's counts, and its family without weights."""
    return [_count_text(sample, source, labels, unit) for source in sample.sources]


def _count_text(
    sample: TuningSample, source: TokenSource, labels: Labels, unit: float
) -> CountedText:
    """Count a text with and without character n-grams, and keep them if the loss falls."""
    batch, part = sample.rows.batch, 1 / len(sample.sources)
    family = WeightedTokens((source.name,), source, np.zeros(GROUPS), unit, ceiling_part=part)
    words, bag = sample.count_text(family, labels), source.bag(batch)
    finer = batch.bags.get((source.name, CHAR_GRAMS))
    # A script without spaces has next to none: its characters are its words already.
    if finer is None or len(finer.ids) <= 1.5 * len(bag.ids) or labels.classes < 2:
        return words
    family = replace(family, source=Text(source.name, CHAR_GRAMS), smoothing=_SMOOTHING)
    grams, most = sample.count_text(family, labels), _TEST_SIZE // labels.classes + 1
    examples = choose_examples(
        [bag_fingerprints(bag)], labels, sample.copies, sample.folds, labels.totals, unit, most
    )
    without, with_grams = (_left_out_loss(text, sample, examples) for text in (words, grams))
    return grams if without - with_grams > _LEAST_GAIN + _LEAST_SHARE * without else words


def _left_out_loss(text: CountedText, sample: TuningSample, examples: Examples) -> float:
    """Return the log loss of the text by itself, with its groups weighted."""
    bag = text.family.source.bag(sample.rows.batch)[examples.rows]
    evidence = left_out_text(text, bag, examples).evidence
    start = WeightFit(np.zeros(GROUPS), np.zeros(examples.classes))
    return fit_weights(evidence, np.full(GROUPS, ALONE), examples, start, 1e-3).loss
