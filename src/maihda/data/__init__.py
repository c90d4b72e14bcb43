"""From a file or a table to one clean sample."""
