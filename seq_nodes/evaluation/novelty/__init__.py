"""Scoring the detector."""
