"""Reading and writing plain files."""
