"""Texts as bags of tokens."""

from pusu.text.bags import Bag, bag_of_matrix, bag_of_texts, text_chunks
from pusu.text.spellings import show_token
from pusu.text.tokenizer import PHRASES, WORD_SET, WORDS, Tokenizer

__all__ = [
    "PHRASES",
    "WORDS",
    "WORD_SET",
    "Bag",
    "Tokenizer",
    "bag_of_matrix",
    "bag_of_texts",
    "show_token",
    "text_chunks",
]
