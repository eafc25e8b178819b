"""Decoding audio messages of every kind into float samples."""
