"""Past a limit, the refusal comes before the work. The limits are lowered, to keep files small."""

import gzip

import numpy as np
import pytest

from sortweave import graphs
from sortweave._io import Options, _limits, open_table
from sortweave._tables import signal_columns
from sortweave.graphs import _cost


def table(path):
    return open_table(path, Options()).whole()


@pytest.mark.parametrize(
    ("limit", "read", "content"),
    [
        ("EXPANDED_BYTES", table, "1,2\n" * 2_000),
        ("LINE_BYTES", table, "1" * 6_000),
        ("LINE_BYTES", graphs.read, "1" * 6_000),
        ("COLUMNS", table, "1," * 6_000 + "\n"),
        ("COLUMNS", table, "1 " * 6_000 + "\n"),
        ("ROWS", table, "a,b\n1,2" + "\n" * 6_000),
        ("CELLS", table, "1,2,3\n" * 2_000),
        ("EDGES", graphs.read, "1,2\n" * 7_000),
        ("EDGES", graphs.read, ("1," * 79 + "1\n") * 80),
        ("GRAPH_CELLS", graphs.read, "1,2,3,4,5,6,7,8,9,10,11,12,13,14\n" * 5_000),
        ("NETWORK_BYTES", graphs.read, "<graphml>" + " \n" * 6_000),
    ],
    ids=lambda value: value[:14] if isinstance(value, str) else "",
)
def test_a_limit_is_named(tmp_path, monkeypatch, limit, read, content):
    limit = getattr(_limits, limit)
    monkeypatch.setattr(limit, "most", 5_000)
    (path := tmp_path / "file.gz").write_bytes(gzip.compress(content.encode()))
    with pytest.raises(ValueError, match=f"up to 5,000 {limit.unit}; found more in .*file.gz"):
        read(path)


def test_a_wide_table(tmp_path):
    values = np.random.default_rng(0).integers(9, size=(6, 5_000))
    header = ",".join(f"g{number}" for number in range(5_000))
    np.savetxt(tmp_path / "wide.csv", values, "%d", ",", header=header, comments="")
    wide = table(tmp_path / "wide.csv")
    (tmp_path / "na.csv").write_text(f"{header}\n" + f"NA{',1' * 4_999}\n007{',2' * 4_999}\n")
    labels = open_table(tmp_path / "na.csv", Options()).whole(["g0"]).texts("g0")
    assert list(labels) == ["NA", "007"]
    assert np.array_equal(wide.numbers(signal_columns(wide, [])), values)


@pytest.mark.parametrize("infer", [graphs.infer, lambda signals: graphs.covariance(signals, k=3)])
def test_inference_on_very_many_columns_says_first_what_it_costs(monkeypatch, infer):
    monkeypatch.setattr(_cost, "_MANY_NODES", 40)
    monkeypatch.setattr(_cost, "_TIMED_NODES", 10)
    with pytest.warns(UserWarning, match="every pair of the 50 nodes.*about 1 second"):
        infer(np.random.default_rng(0).normal(size=(30, 50)))
