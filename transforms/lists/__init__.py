"""Lists of words, domains and sites."""
