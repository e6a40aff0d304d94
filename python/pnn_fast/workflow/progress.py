"""Telling a caller how far long work has come."""

from pnn_fast.functions.progress import Progress, silent, within

__all__ = ["Progress", "silent", "within"]
