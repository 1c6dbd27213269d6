"""The service behind `search` and `recommend`, and the serving arrays that let it start quickly."""
