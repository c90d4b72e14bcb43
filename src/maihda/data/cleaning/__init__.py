"""From a column's cells to gaps, numbers, categories, identifiers or times."""
