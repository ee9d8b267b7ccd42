"""Post-training: its runs, rejection sampling, averaging, and the rounds that join them."""
