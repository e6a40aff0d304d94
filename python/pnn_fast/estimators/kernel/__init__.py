"""The estimators that keep their training rows as patterns, and the search for their widths."""
