"""Converting in a child process: at once for a command, or from the queue for an upload."""
