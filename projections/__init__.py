"""One module per question: its tables, its fold and its query."""
