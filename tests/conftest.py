import gc
import os
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import HealthCheck, settings

from sortweave._reports import _pictures
from sortweave.data import _cifar, _mnist

gc.set_threshold(50_000)  # as the command does: the libraries hold millions of objects
settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=60,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
settings.load_profile("seeded")

if not torch.cuda.is_available():
    os.environ["TRITON_INTERPRET"] = "1"  # read when Triton is first imported

REAL_DATA = os.environ.get("SORTWEAVE_DATA")
needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup():
    """Seeds a module's fixtures too. An estimator with no `random_state` draws from NumPy's."""
    np.random.seed(0)


@pytest.fixture(autouse=True)
def _seeded():
    np.random.seed(0)
    torch.manual_seed(0)


@pytest.fixture(autouse=True)
def _whole_float32():
    """By default cuDNN's convolution, which layers are compared with, rounds to TF32."""
    if torch.cuda.is_available():
        torch.backends.cudnn.conv.fp32_precision = "ieee"
        torch.backends.cuda.matmul.fp32_precision = "ieee"


@pytest.fixture(autouse=True)
def data_root(tmp_path, monkeypatch):
    """An empty data folder, and addresses with no scheme, so that no test reaches a network."""
    monkeypatch.setenv("SORTWEAVE_DATA", str(tmp_path / "data"))
    for sources in (_mnist.SOURCES, _cifar.SOURCES):
        for name, source in sources.items():
            monkeypatch.setitem(sources, name, source._replace(addresses=["nowhere/"]))
    return tmp_path / "data"


@pytest.fixture
def real_data(data_root, monkeypatch):
    def use(folder):
        if not REAL_DATA or not Path(REAL_DATA, folder).is_dir():
            pytest.skip(f"needs the real files in $SORTWEAVE_DATA/{folder}")
        monkeypatch.setenv("SORTWEAVE_DATA", REAL_DATA)

    return use


@pytest.fixture
def no_drawing(monkeypatch):
    """Reports with empty pictures, which take longer to draw than a tiny model does to fit."""
    monkeypatch.setattr(_pictures, "drawing", lambda *_: b"<svg/>")


@pytest.fixture(params=["reference", "torch", "numba"])
def backend(request):
    return request.param


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=needs_cuda)])
def device(request):
    if request.param == "cuda" and request.node.callspec.params.get("backend") == "numba":
        pytest.skip("the numba backend is for the CPU")
    return request.param
