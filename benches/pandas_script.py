"""The rival in bench_batch: a booster in a chunked pandas script. MODEL INPUT OUTPUT."""

import pickle
import sys
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

CHUNK_ROWS = 100_000

model, source, output = map(Path, sys.argv[1:])
predict_proba, classes = pickle.loads(model.read_bytes())


def scored(chunk: pd.DataFrame) -> pd.DataFrame:
    proba = predict_proba(chunk.drop(columns="id"))
    columns = {"id": chunk["id"], "prediction": classes.take(proba.argmax(axis=1))}
    shares = {f"p_{label}": p for label, p in zip(classes, proba.T, strict=True)}
    return pd.DataFrame(columns | shares)


if source.suffix == ".csv":
    with output.open("w") as file:
        for index, chunk in enumerate(pd.read_csv(source, chunksize=CHUNK_ROWS)):
            scored(chunk).to_csv(file, header=index == 0, index=False)
else:
    chunks = (batch.to_pandas() for batch in pq.ParquetFile(source).iter_batches(CHUNK_ROWS))
    results = map(pa.Table.from_pandas, map(scored, chunks))
    first = next(results)
    with pq.ParquetWriter(output, first.schema) as writer:
        writer.write_table(first)
        for table in results:
            writer.write_table(table)
