"""Recognising the table and the columns of a file that no platform package reads, from its header and its values."""
