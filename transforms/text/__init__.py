"""Words, lines, n-grams and their hashes."""
