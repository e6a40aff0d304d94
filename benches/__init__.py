"""Benchmarks: each checks its answers, times us beside the rivals, and rewrites its table."""
