import pytest

from tests.io.customers import save


@pytest.fixture
def saved(tmp_path):
    """Saves text or bytes as a file, and returns its path."""
    return lambda content, *rest, **named: save(tmp_path, content, *rest, **named)


@pytest.fixture
def small_blocks(monkeypatch):
    """Makes a small file take the paths of a large one."""
    monkeypatch.setattr("pusu.io.files.decoding.BLOCK_BYTES", 4096)
    monkeypatch.setattr("pusu.io.files.parquet.SLICE_BYTES", 16384)
    monkeypatch.setattr("pusu.io.files.parquet._PROBE_ROWS", 10)
    monkeypatch.setattr("pusu.io.source.SPLIT_BYTES", 256)
