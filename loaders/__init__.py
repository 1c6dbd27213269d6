"""Readers that convert input files to the plain tables: `formats` for file types, and one package per platform."""
