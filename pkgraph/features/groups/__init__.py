"""The feature groups: one implementation of `FeatureGroup` for each kind of task."""
