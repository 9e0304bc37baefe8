"""Text in the tuned model. docs/details/text.md states the method."""

from pusu.tuned.text.counted import CountedText
from pusu.tuned.text.family import WeightedTokens
from pusu.tuned.text.fitting import TEXT_COLUMNS, TextFit
from pusu.tuned.text.sources import affordable_share, encode_texts, token_sources, tokenized
from pusu.tuned.text.term import WeightedWords

__all__ = [
    "TEXT_COLUMNS",
    "CountedText",
    "TextFit",
    "WeightedTokens",
    "WeightedWords",
    "affordable_share",
    "encode_texts",
    "token_sources",
    "tokenized",
]
