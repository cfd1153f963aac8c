"""Checked folders to update."""

from pathlib import Path

import pandas as pd

from sortweave import daily
from tests.check.samples import detector

TABLES = ("cleaned.csv", "flags.csv", "faults.csv")


def check(table, folder="out", **options):
    return daily.check(table, folder, detector=options.pop("detector", detector()), **options)


def saved(frame, name="new.csv", **options):
    frame.to_csv(name, **options)
    return name


def read(name, folder="out"):
    return pd.read_csv(Path(folder, name), index_col=0, parse_dates=True)


def faults(folder="out"):
    return pd.read_csv(Path(folder, "faults.csv"), index_col="id", parse_dates=["start", "end"])


def contents(folder="out"):
    return {each.name: each.read_bytes() for each in Path(folder).glob("[!.]*") if each.is_file()}


def marks(*rows, name="marks.csv", header="sensor,start,end,verdict"):
    Path(name).write_text("\n".join([header, *(",".join(map(str, row)) for row in rows)]) + "\n")
    return name
