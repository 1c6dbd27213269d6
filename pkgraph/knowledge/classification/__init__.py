"""Assign each product a type, from the names in its text and from the text encoder."""
