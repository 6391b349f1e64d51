"""Turn variables and tables into constants."""
