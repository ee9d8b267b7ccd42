"""The `crawlmill` command."""
