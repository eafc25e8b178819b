"""Audio messages of every kind to one float channel."""
