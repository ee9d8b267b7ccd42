"""PDFs to paragraphs in reading order."""
