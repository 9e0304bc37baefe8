"""Text in the tuned model. docs/details/text.md states the method."""

from typing import TYPE_CHECKING

from pusu.core.exports import on_first_use
from pusu.tuned.text.family import WeightedTokens
from pusu.tuned.text.term import WeightedWords

if TYPE_CHECKING:
    from pusu.tuned.text.counted import CountedText
    from pusu.tuned.text.fitting import TEXT_COLUMNS, TextFit
    from pusu.tuned.text.sources import affordable_share, encode_texts, token_sources, tokenized
else:
    __getattr__ = on_first_use(
        __name__,
        {
            "counted": ["CountedText"],
            "fitting": ["TEXT_COLUMNS", "TextFit"],
            "sources": ["affordable_share", "encode_texts", "token_sources", "tokenized"],
        },
    )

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
