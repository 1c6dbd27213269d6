"""The template, the style sheet and the scripts of the HTML report."""
