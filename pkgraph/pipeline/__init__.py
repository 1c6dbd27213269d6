"""The stages of each command, and the only code that joins them."""
