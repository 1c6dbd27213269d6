"""Adapters for the Neo4j Python driver: its configuration and its result values."""
