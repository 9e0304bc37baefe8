import pytest

from tests.export.engines import DIALECTS, Engine, Onnx


@pytest.fixture(params=DIALECTS)
def engine(request):
    engine = Engine(request.param)
    yield engine
    engine.connection.close()


@pytest.fixture(params=[*DIALECTS, "onnx"])
def runtime(request):
    runtime = Onnx() if request.param == "onnx" else Engine(request.param)
    yield runtime
    if request.param != "onnx":
        runtime.connection.close()
