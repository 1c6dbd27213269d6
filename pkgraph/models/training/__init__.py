"""Training code that several model families share."""
