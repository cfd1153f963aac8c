import pytest

from sortweave.studies import _report
from sortweave.studies._order import Order


@pytest.fixture(autouse=True)
def _elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def no_pictures(monkeypatch):
    """Drawing takes longer than these tests' training."""
    for name in ("distribution_pictures", "curve_pictures", "layer_sections"):
        monkeypatch.setattr(_report, name, lambda analysis: [])


@pytest.fixture
def trained(monkeypatch):
    """The folders of the runs that this process has trained."""
    folders, train = [], Order.train

    def counting(self, data, folder):
        folders.append(folder.name)
        train(self, data, folder)

    monkeypatch.setattr(Order, "train", counting)
    return folders
