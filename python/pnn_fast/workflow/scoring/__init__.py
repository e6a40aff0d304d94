"""A model for tables, and its way from new cases to predictions, one batch at a time."""
