"""How the workspace's tables are stored in the graph, as nodes, edges and Parquet parts."""
