import io

import pandas as pd

from sortweave._reports import _csv


def test_parts_make_one_table_with_one_way_of_writing_times(monkeypatch):
    monkeypatch.setattr(_csv, "_PART_ROWS", 2)
    times = pd.date_range("2024-05-01", periods=3, freq="12h")
    frame = pd.DataFrame({"time": times, "sensor": ["=a", "b", "b"], "x": [0.123, 1.0, 2.789]})
    text = b"".join(_csv.to_long_csv(frame, {"x": 1}))
    assert pd.read_csv(io.BytesIO(text)).to_numpy().tolist() == [
        ["2024-05-01 00:00:00", "'=a", 0.1],
        ["2024-05-01 12:00:00", "b", 1.0],
        ["2024-05-02 00:00:00", "b", 2.8],
    ]
