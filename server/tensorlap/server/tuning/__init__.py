"""Search the recipes for a goal. The page does the measuring, and asks here what to measure next."""
