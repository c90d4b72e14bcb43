"""The draft of a paper's methods, results and references."""
