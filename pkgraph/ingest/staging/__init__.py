"""Staging: parsing each input into a workspace table of typed rows."""
