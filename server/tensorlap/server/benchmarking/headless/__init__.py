"""Drive the page in headless browsers."""
