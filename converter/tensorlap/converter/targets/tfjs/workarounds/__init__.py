"""Passes that only avoid a limit or a fault of some TF.js backend."""
