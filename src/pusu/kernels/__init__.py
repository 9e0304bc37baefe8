from pusu.kernels.strings import Strings

__all__ = ["Strings"]
