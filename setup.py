"""Builds the kernels. Where there is no compiler, pusu installs with their NumPy twins alone.

PUSU_KERNELS=compiled makes a failure to compile an error. PUSU_SANITIZE=1 is for `make sanitize`.
"""

import os
import sys
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup

KERNELS = Path("src/pusu/kernels")
SOURCES = [KERNELS / "_compiled.pyx", *sorted(KERNELS.glob("c/*.c"))]
# Never -ffast-math: NaN means missing. -fopenmp-simd reads pragmas, and links no OpenMP.
# Hidden, so that another library's `softmax` or `tokenize` is never called in place of ours.
FLAGS = [
    "-fopenmp-simd",
    "-fno-trapping-math",
    "-fno-math-errno",
    "-fno-wrapv",
    "-fvisibility=hidden",
]
SANITIZERS = ["-fsanitize=address,undefined,float-cast-overflow", "-fno-sanitize-recover=all"]

if sys.platform == "win32":
    compiling, linking = ["/O2", "/std:c11"], []
elif os.environ.get("PUSU_SANITIZE"):
    compiling, linking = ["-O1", "-g1", "-fno-omit-frame-pointer", *FLAGS, *SANITIZERS], SANITIZERS
else:
    compiling, linking = ["-O3", "-g0", *FLAGS], []

(kernels,) = cythonize(
    Extension(
        "pusu.kernels._compiled",
        sources=[path.as_posix() for path in SOURCES],
        depends=["setup.py", *(path.as_posix() for path in KERNELS.glob("c/*.h"))],
        include_dirs=[(KERNELS / "c").as_posix()],
        extra_compile_args=compiling,
        extra_link_args=linking,
    ),
    build_dir="build",
)
kernels.optional = os.environ.get("PUSU_KERNELS") != "compiled"
setup(ext_modules=[kernels])
