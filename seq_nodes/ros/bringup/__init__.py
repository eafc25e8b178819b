"""Choosing and starting nodes."""
