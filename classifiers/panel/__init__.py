"""The shipped model that judges a page: several heads on one pass over its text."""
