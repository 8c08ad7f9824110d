"""Other programs' ways to a recommender. Only the commands import this package."""
