"""From a table in a file to a model that can be trusted."""
