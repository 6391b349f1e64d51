"""Results as files: JSON that can be read back, CSV, Markdown and HTML."""
