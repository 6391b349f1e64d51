"""Store weights in fewer bytes, and find out what that costs."""
