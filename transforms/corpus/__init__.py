"""What stages that compare documents are built from."""
