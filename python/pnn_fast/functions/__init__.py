"""NumPy in, NumPy out: the layer over the Rust core."""
