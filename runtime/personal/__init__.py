"""What is stored about people: events, the profiles and the users file."""
