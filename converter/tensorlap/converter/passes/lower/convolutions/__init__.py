"""Convolutions, pools, and the ops that go with them."""
