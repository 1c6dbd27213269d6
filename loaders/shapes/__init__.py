"""The layouts that many exports share, each converted to the rows of a plain table."""
