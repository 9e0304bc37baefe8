"""The constants of the method for text. docs/details/text.md has what each mechanism is worth."""

from dataclasses import dataclass


@dataclass(frozen=True)
class TextMethod:
    # Parts of words are tokens too where a column has fewer bytes than these, for each row or for
    # each class.
    short_text: int = 160
    little_text: int = 100_000
    # The pseudo-count of each token, in the average class.
    smoothing: float = 0.5
    # The counts from which a token is repeated, and so has residuals, and from which it is common.
    bands: tuple[float, float] = (1.5, 4.5)
    # The number of bins of a text's length.
    length_bins: int = 10

    # A residual's prior variance is this times its pair's contrast, to this power.
    variance: float = 1.0
    contrast_power: float = 1.5
    # How many classes compete for each text in fitting the residuals, with its own.
    rivals: int = 8
    # The number of steps that fitting the residuals takes for each text.
    passes: int = 4
    # A token's residuals fade as this power of the share of its count that is not forgotten.
    fading_power: float = 3.0

    # A text's evidence fades out between these fractions of this quantile of the share of a
    # text's tokens that are known.
    unfamiliar_quantile: float = 0.05
    unfamiliar_fractions: tuple[float, float] = (0.5, 0.8)
    # The rows, for each class, that draw blank and unfamiliar texts towards saying nothing.
    prior_rows: float = 2.0

    # A token of fewer texts is saved without its spelling.
    least_spelled: int = 3


TEXT = TextMethod()
