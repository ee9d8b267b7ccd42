"""What a job leaves behind: tables, the manifest, the card and the report."""
