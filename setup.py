"""Builds the kernels. Where there is no compiler, pusu installs with their NumPy twins alone."""

import sys
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup

KERNELS = Path("src/pusu/kernels")
# Never -ffast-math: NaN means missing. -fopenmp-simd reads pragmas, and links no OpenMP.
FLAGS = ["-O3", "-g0", "-fopenmp-simd", "-fno-trapping-math", "-fno-wrapv"]

(kernels,) = cythonize(
    Extension(
        "pusu.kernels._compiled",
        sources=[path.as_posix() for path in [KERNELS / "_compiled.pyx", *KERNELS.glob("c/*.c")]],
        depends=[path.as_posix() for path in KERNELS.glob("c/*.h")],
        include_dirs=[(KERNELS / "c").as_posix()],
        extra_compile_args=["/O2", "/std:c11"] if sys.platform == "win32" else FLAGS,
    ),
    build_dir="build",
)
kernels.optional = True
setup(ext_modules=[kernels])
