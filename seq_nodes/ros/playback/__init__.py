"""Recordings as timed messages, for the player."""
