"""Backup and restore of a home with a managed database. Neither replaces a file with unverified data."""
