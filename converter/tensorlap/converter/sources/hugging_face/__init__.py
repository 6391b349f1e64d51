"""A folder that `save_pretrained` wrote, or a model of the Hugging Face hub."""
