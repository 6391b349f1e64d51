"""Listening on the network: cheroot, certificates and logs."""
