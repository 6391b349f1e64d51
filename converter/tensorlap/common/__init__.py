"""What the converter and the server both use: errors, the terminal, text files and records."""
