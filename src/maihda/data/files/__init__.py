"""From a file or a table in memory to its used columns, with one reader for each kind."""
