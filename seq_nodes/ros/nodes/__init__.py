"""The nodes, a file each."""
