"""Builds the shipped models: `python -m classifiers.building --help`."""
