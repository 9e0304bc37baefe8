"""The ways of cutting a text, as a model file records them."""

from dataclasses import dataclass, replace

from pusu.errors import ModelFileError
from pusu.kernels import Cutting


@dataclass(frozen=True)
class Tokenizer:
    word_grams: int
    solo_grams: int
    punctuation: bool
    binary: bool
    version: int = 1
    char_grams: int = 0  # they add tokens, and change no other token's key
    tags: bool = False  # each line is one token, however many words it has

    def __post_init__(self) -> None:
        if self.version != 1:
            raise ModelFileError(f"tokeniser version {self.version} needs a newer pusu")

    @property
    def cutting(self) -> Cutting:
        return Cutting(
            self.word_grams, self.solo_grams, self.punctuation, self.binary, self.char_grams
        )


# Most Chinese words are one or two characters, so those stand in for single words.
WORDS = Tokenizer(word_grams=1, solo_grams=2, punctuation=False, binary=False)
WORD_SET = Tokenizer(word_grams=1, solo_grams=2, punctuation=False, binary=True)
TAGS = Tokenizer(word_grams=1, solo_grams=1, punctuation=False, binary=True, tags=True)
PHRASES = Tokenizer(word_grams=2, solo_grams=3, punctuation=True, binary=True)
CHAR_GRAMS = replace(PHRASES, word_grams=3, char_grams=5)
