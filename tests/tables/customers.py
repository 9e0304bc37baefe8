from tests.io.customers import CLEAN, TARGET, frame  # noqa: F401
