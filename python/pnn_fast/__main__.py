"""`python -m pnn_fast` is the `pnn-fast` command."""

from pnn_fast.cli import main

if __name__ == "__main__":
    raise SystemExit(main())
