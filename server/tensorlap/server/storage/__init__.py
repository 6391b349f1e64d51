"""The data folder: a database under migrations, and the bundles beside it."""
