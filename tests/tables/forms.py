from tests.io.forms import clean  # noqa: F401
