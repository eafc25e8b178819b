"""Reading and writing bags and files."""
