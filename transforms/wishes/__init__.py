"""What publishers say about the use of their pages: opt-outs and licences."""
