name: wheels

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  wheels:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, ubuntu-24.04-arm, macos-latest, macos-15-intel, windows-latest]
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.13"
      - run: python -m pip install "cibuildwheel>=4.2,<5"
      - run: python -m cibuildwheel --output-dir dist
        env:
          CIBW_BUILD: cp311-* cp312-* cp313-* cp314-* cp315-*
          CIBW_ARCHS: auto64
          # scikit-learn has no wheels for musl.
          CIBW_SKIP: "*-musllinux_*"
          # A wheel without its compiled kernels must fail, in the build and in the tests.
          CIBW_ENVIRONMENT: PUSU_KERNELS=compiled
          CIBW_TEST_REQUIRES: hypothesis pandas pyarrow pytest
          CIBW_TEST_SOURCES: pyproject.toml tests
          CIBW_TEST_COMMAND: python -m pytest tests/kernels tests/core/test_tokenizer.py
      - uses: actions/upload-artifact@v4
        with:
          name: wheels-${{ matrix.os }}
          path: dist/*.whl

  sdist:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - run: pipx run build --sdist
      - uses: actions/upload-artifact@v4
        with:
          name: sdist
          path: dist/*.tar.gz
