"""Removing pages from a finished corpus, and keeping them out of later jobs."""
