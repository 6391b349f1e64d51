"""A model as a static folder: an npm package, and a page that tries it."""
