"""Readers that convert each file type to a `RawTable` of text, within size limits."""
