"""Everything computed from stored raw samples. The page and the commands only show what comes from here."""
