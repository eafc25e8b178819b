"""Decoding skeleton messages of every kind into our 13 joints."""
