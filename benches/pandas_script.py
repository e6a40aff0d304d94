"""The rival in bench_batch: the hybrid as a chunked pandas script. MODEL INPUT OUTPUT ORDER."""

import pickle
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from scipy.special import softmax

from benches.rivals import tiled_numpy_proba

CHUNK_ROWS = 20_000

model, source, output = map(Path, sys.argv[1:4])
scaler, patterns, labels, sigma, svm, temperature = pickle.loads(model.read_bytes())
svm[0].set_params(order=sys.argv[4])


def scored(chunk: pd.DataFrame) -> pd.DataFrame:
    rows = scaler.transform(chunk.drop(columns="id").to_numpy()).clip(-6, 6)
    scores = svm.decision_function(np.c_[rows, tiled_numpy_proba(rows, patterns, labels, sigma)])
    proba = zip(svm.classes_, softmax(scores / temperature, axis=1).T, strict=True)
    columns = {"id": chunk["id"], "prediction": svm.classes_[scores.argmax(axis=1)]}
    return pd.DataFrame(columns | {f"p_{label}": p for label, p in proba})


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
