"""Synthetic people, sensor errors and sounds, for training, the demo and tests."""
