import pytest

from sortweave.training._devices import using_threads


@pytest.fixture(autouse=True)
def _several_threads():
    """The kernels share their work out, however few threads the other tests have."""
    with using_threads(2):
        yield
