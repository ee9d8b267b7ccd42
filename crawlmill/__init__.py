"""What curation and training share. It imports neither Beam nor torch."""

__version__ = "0.5.0"
