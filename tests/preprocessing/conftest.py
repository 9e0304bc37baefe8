from tests.io.conftest import saved  # noqa: F401
