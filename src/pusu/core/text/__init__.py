"""Texts as bags of tokens."""

from pusu.core.text.bags import Bag, bag_of_matrix, bag_of_texts, show_token, units_of
from pusu.core.text.pairs import Pairs
from pusu.core.text.sources import Columns, Text, TokenSource, token_chunks
from pusu.core.text.tokenizer import CHAR_GRAMS, PHRASES, TAGS, WORD_SET, WORDS, Tokenizer

__all__ = [
    "CHAR_GRAMS",
    "PHRASES",
    "TAGS",
    "WORDS",
    "WORD_SET",
    "Bag",
    "Columns",
    "Pairs",
    "Text",
    "TokenSource",
    "Tokenizer",
    "bag_of_matrix",
    "bag_of_texts",
    "show_token",
    "token_chunks",
    "units_of",
]
