from tests.io.conftest import saved, small_blocks  # noqa: F401
