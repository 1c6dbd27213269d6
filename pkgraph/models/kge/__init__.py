"""Knowledge graph embedding (KGE) models: ten scoring functions with one trainer."""
