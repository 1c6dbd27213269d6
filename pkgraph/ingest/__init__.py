"""Stage, merge and derive a shop's data in the workspace, a DuckDB database that lasts for one command."""
