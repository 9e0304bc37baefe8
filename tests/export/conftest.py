import pytest

from tests.export.engines import DIALECTS, Engine


@pytest.fixture(params=DIALECTS)
def engine(request):
    engine = Engine(request.param)
    yield engine
    engine.connection.close()
