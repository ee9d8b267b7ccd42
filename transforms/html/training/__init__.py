"""Builds `main_content.npz`. Curation never imports this package, which needs torch."""
