"""Convert a file from someone who may not run code here, or read this machine's files."""
