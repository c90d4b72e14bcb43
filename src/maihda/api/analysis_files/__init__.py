"""Analysis files: many analyses, described once and run together."""
