"""Showing the scores."""
