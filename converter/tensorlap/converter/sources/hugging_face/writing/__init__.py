"""A model of transformers that writes token by token: a decoder, with or without an encoder."""
