"""From the bytes of a file to its cells, one module for each format."""
