"""What a table or a model shows, as plain data."""
