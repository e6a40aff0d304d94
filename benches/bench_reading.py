"""Reading a CSV file of 20 number columns, beside pandas and Arrow told its layout."""

import io

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from benches.harness import duration, publish, race
from pnn_fast.columns import ColumnSpec
from pnn_fast.workflow.reading import Upload, open_table, read_table

NUMBERS = [f"x{index}" for index in range(20)]
SPELLINGS = {
    "plain": {},
    "semicolons, decimal commas": {"sep": ";", "decimal": ","},
    "quoted text": {"quoting": 2},
    "spaces": {"sep": " "},
}


def cases(n_rows: int) -> pd.DataFrame:
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(n_rows, 20)).round(6), columns=NUMBERS)
    return frame.assign(result=rng.choice(["Pass", "Fail"], n_rows))


def streamed(data: bytes) -> np.ndarray:
    batches = open_table(Upload("cases.csv", data)).batches(NUMBERS, list(map(ColumnSpec, NUMBERS)))
    return np.hstack([[batch.codes(ColumnSpec(name)) for name in NUMBERS] for batch in batches]).T


def measure(frame: pd.DataFrame, spelling: str) -> dict[str, str]:
    options = {"sep": ",", "decimal": "."} | SPELLINGS[spelling]
    data = frame.to_csv(index=False, **options).encode()
    np.testing.assert_array_equal(streamed(data), frame[NUMBERS])
    np.testing.assert_array_equal(read_table(Upload("cases.csv", data)).features, frame[NUMBERS])
    readers = {
        "streamed": lambda: streamed(data),
        "`read_table`": lambda: read_table(Upload("cases.csv", data)),
        "pandas": lambda: pd.read_csv(io.BytesIO(data), **options),
        "Arrow": lambda: pyarrow.csv.read_csv(
            pa.BufferReader(data),
            pyarrow.csv.ReadOptions(use_threads=False),
            pyarrow.csv.ParseOptions(delimiter=options["sep"]),
            pyarrow.csv.ConvertOptions(decimal_point=options["decimal"]),
        ),
    }
    times = map(duration, race(*readers.values(), seconds=2))
    return {"rows": f"{len(frame):,}", "file": spelling, **dict(zip(readers, times, strict=True))}


def main() -> None:
    large = cases(200_000)
    publish("reading", [measure(cases(500), "plain"), *(measure(large, way) for way in SPELLINGS)])


if __name__ == "__main__":
    main()
