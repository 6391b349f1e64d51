"""SavedModels and TF Hub folders."""
