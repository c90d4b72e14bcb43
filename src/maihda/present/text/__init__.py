"""Words and numbers as a reader sees them, and the draft of a paper."""
