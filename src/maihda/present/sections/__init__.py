"""The report's sections. Each is a function from a protected result to its findings, tables and figures."""
