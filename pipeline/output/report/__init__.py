"""What a recipe did, as one HTML file that is built from bounded summaries."""
