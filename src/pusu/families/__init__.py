"""One distribution to a file. Each turns rows into statistics, and statistics into a term."""

from pusu.families.base import Distribution, Family, Ordered, Working
from pusu.families.bernoulli import Bernoulli
from pusu.families.categorical import Categorical, Codes
from pusu.families.complement import Complement
from pusu.families.gaussian import Gaussian
from pusu.families.kernel import KernelDensity
from pusu.families.lognormal import Lognormal
from pusu.families.multinomial import Multinomial
from pusu.families.poisson import Poisson
from pusu.families.weighted_cells import WeightedCells
from pusu.families.words import BernoulliWords, MultinomialWords, WeightedTokens

# What `columns=` can ask for. For each kind of feature, the first is the default.
DISTRIBUTIONS: tuple[type[Distribution], ...] = (
    Gaussian,
    Lognormal,
    KernelDensity,
    Poisson,
    Bernoulli,
    Multinomial,
    Categorical,
    MultinomialWords,
    BernoulliWords,
)

__all__ = [
    "DISTRIBUTIONS",
    "Bernoulli",
    "Categorical",
    "Codes",
    "Complement",
    "Distribution",
    "Family",
    "Gaussian",
    "Multinomial",
    "Ordered",
    "WeightedCells",
    "WeightedTokens",
    "Working",
]
