"""How well a scheme does on rows that it did not see: folds, metrics, thresholds and cautions."""
