"""Signs that the data are not meant as they would be read. Each stops the analysis, and names the setting."""
