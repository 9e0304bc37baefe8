"""Which kernels are in use. PUSU_KERNELS=numpy or =compiled insists on one kind."""

import os
from importlib import import_module
from typing import TYPE_CHECKING

from pusu.kernels import twins

if TYPE_CHECKING or os.environ.get("PUSU_KERNELS") == "numpy":
    loops = twins
else:
    try:
        loops = import_module("pusu.kernels._compiled")
    except ImportError:
        if os.environ.get("PUSU_KERNELS") == "compiled":
            raise
        loops = twins

COMPILED = loops is not twins
