"""What is stored and sent: runs, models, recipes and conversions. These are stored formats."""
