"""A scheme fitted to a table, and what it checks of each new case."""
