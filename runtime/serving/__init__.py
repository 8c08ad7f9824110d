"""From a user's history and a situation to a list."""
