"""Fuzzes the loader under a memory cap: python -m tests.model_file.fuzz SECONDS [FIRST_SEED]

A damaged file must be refused in one line, or give a model that can still answer, and promptly.
"""

import copy
import itertools
import random
import sys
import time
from io import BytesIO

import numpy as np

from pnn_fast.model_file import ModelFileError, load_model
from pnn_fast.model_file.steps import STEPS
from tests.model_file.released import FOLDER, FORMAT_2_FOLDER, answers, cases
from tests.model_file.tampering import joined, parts, slots

FILES = {path.stem: path.read_bytes() for path in sorted(FOLDER.glob("*.pnn"))}
FILES |= {f"2-{path.stem}": path.read_bytes() for path in sorted(FORMAT_2_FOLDER.glob("*.pnn"))}
ODD_VALUES = [None, True, -1, 0, 7, 70, 10**5, 10**9, 10**30, 0.5, "", "\x1b[2J", [], {}]
ODD_VALUES += [{"float": "nan"}, {"float": "inf"}, {"tuple": []}, *list(STEPS)[::4]]


def damaged(seed):
    rng = random.Random(seed)
    name = rng.choice(list(FILES))
    data = bytearray(FILES[name])
    if rng.random() < 0.15:
        for _ in range(rng.randint(1, 4)):
            data[-rng.randint(1, rng.choice([300, len(data)]))] = rng.randrange(256)
        return name, BytesIO(data)
    manifest, arrays = parts(BytesIO(data))
    if rng.random() < 0.5:
        key = rng.choice(list(arrays))
        arrays[key] = _damaged_array(arrays[key], rng)
    else:
        places = list(slots(manifest["model"]))
        (container, key), (source, other) = rng.sample(places, 2)
        container[key] = copy.deepcopy(rng.choice([source[other], *rng.sample(ODD_VALUES, 3)]))
        if rng.random() < 0.1:
            del container[key]
    return name, joined(manifest, arrays)


def _damaged_array(array, rng):
    if array.dtype.kind in "if" and array.size and rng.random() < 0.5:
        odd = [-1, -(10**9), 0, 1, 10**9] + [np.nan, np.inf, 1e300] * (array.dtype.kind == "f")
        array.flat[rng.randrange(array.size)] = rng.choice(odd)
        return array
    reshaped = [array[:0], array[:1], array[:-1], array.T, array.ravel(), array.reshape(-1, 1)]
    retyped = [np.ones(array.shape, dtype) for dtype in ("?", "i1", ">f8", "f2", "U1")]
    return rng.choice([*reshaped, np.repeat(array, 50, axis=0), np.array(3), *retyped])


def is_refused(seed):
    name, file = damaged(seed)
    try:
        model = load_model(file)
    except ModelFileError as error:
        if isinstance(error.__cause__, MemoryError) or not str(error).isprintable():
            raise
        return True
    # A file with a renamed column is a sound model of other columns.
    if set(getattr(model, "feature_names_in_", [])) <= set(cases(1, 0)[0]):
        answers(name, model)
    return False


if __name__ == "__main__":
    import resource

    resource.setrlimit(resource.RLIMIT_AS, (3 << 30, 3 << 30))
    deadline = time.monotonic() + float(sys.argv[1])
    outcomes = []
    for seed in itertools.count(int(sys.argv[2]) if sys.argv[2:] else 0):
        if time.monotonic() > deadline:
            break
        start = time.process_time()
        try:
            outcomes.append(is_refused(seed))
        except Exception as error:
            print(f"seed {seed}: {error!r:.200}", flush=True)
        if time.process_time() - start > 2:
            print(f"seed {seed}: slow", flush=True)
    print(f"{sum(outcomes)} refused, {outcomes.count(False)} loaded and answered")
