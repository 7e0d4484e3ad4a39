"""Reading a clean CSV file, beside pandas."""

from itertools import cycle, islice

import pandas as pd
import pytest

import benchbox

ROWS = 200_000
READERS = {
    "benchbox": benchbox.read_dataset,
    "pandas": pd.read_csv,
    "pandas, keeping NA and 007 as text": lambda path: pd.read_csv(path, dtype=str, keep_default_na=False),
}


@pytest.mark.parametrize("side", READERS)
def test_clean_csv(race, corpus, tmp_path, side):
    rows = ((text, label) for text, label in zip(*corpus("huffpost", "text", "label"), strict=True) if " " in text)
    path = tmp_path / "clean.csv"
    pd.DataFrame(islice(cycle(rows), ROWS), columns=["text", "label"]).to_csv(path, index=False)
    work = f"reading {ROWS:,} rows of CSV"
    race(work, side, lambda: READERS[side](path), agree=pd.DataFrame.equals, rounds=9, warmup_rounds=1)
