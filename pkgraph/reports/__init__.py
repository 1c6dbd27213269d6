"""Renderers of the HTML report, the paper's tables and the Bloom perspective."""
