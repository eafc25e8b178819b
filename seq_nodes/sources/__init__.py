"""Decoding messages into stamped arrays, live and offline."""
