"""Commands, results and read models: the public shapes."""
