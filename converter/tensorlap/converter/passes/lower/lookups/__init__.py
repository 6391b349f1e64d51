"""Tables, strings and hashing."""
