"""The server, the headless browsers and the `tensorlap` command. Nothing here is public Python API."""
