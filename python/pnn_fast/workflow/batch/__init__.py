"""Streaming files of any size through a model, into one output file."""
