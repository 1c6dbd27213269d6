"""The commands `evaluate`, `evaluate --paper` and `report`."""
