"""Conversations: the rows that hold them, and the tokens that a model reads them as."""
