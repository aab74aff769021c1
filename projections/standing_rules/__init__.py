"""Standing rules: those in force with their uses, and what others would have done."""
