"""The passes that make a recurrent layer faster."""
