"""The other methods of the five papers: SGTM, small networks, the cascade and signal steps."""
