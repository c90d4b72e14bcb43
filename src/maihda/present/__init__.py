"""Terminal text, figures and saved files."""
