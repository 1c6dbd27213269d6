"""Merging: applying staged inputs to the stored catalog, sessions, links and aliases."""
