"""One distribution to a file. Each turns rows into statistics, and statistics into a term."""

from pusu.classic.bernoulli import Bernoulli
from pusu.classic.categorical import Categorical, CodedCategorical
from pusu.classic.complement import Complement
from pusu.classic.distribution import DerivationStep, Distribution, Estimates, Factor, Ordered
from pusu.classic.gaussian import Gaussian
from pusu.classic.kernel import KernelDensity
from pusu.classic.lognormal import Lognormal
from pusu.classic.multinomial import Multinomial
from pusu.classic.poisson import Poisson
from pusu.classic.words import BernoulliWords, MultinomialWords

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
    "CodedCategorical",
    "Complement",
    "DerivationStep",
    "Distribution",
    "Estimates",
    "Factor",
    "Gaussian",
    "Multinomial",
    "Ordered",
]
