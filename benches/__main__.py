"""Run the named benchmarks, or all of them: python -m benches [NAME ...]."""

import argparse
import os
import subprocess
import sys
from pathlib import Path

names = sorted(p.stem.removeprefix("bench_") for p in Path(__file__).parent.glob("bench_*.py"))
parser = argparse.ArgumentParser(prog="python -m benches", description=__doc__)
parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(names))
chosen = parser.parse_args().names or names
if unknown := sorted(set(chosen) - set(names)):
    parser.error(f"unknown benchmark {', '.join(unknown)}: choose from {', '.join(names)}")

# These two hold OpenBLAS to a slower kernel, which would flatter us.
unset = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")
environment = {key: value for key, value in os.environ.items() if key not in unset}
for name in chosen:
    subprocess.run([sys.executable, "-m", f"benches.bench_{name}"], env=environment, check=True)
