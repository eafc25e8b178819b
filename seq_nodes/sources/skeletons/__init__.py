"""Skeleton messages of every kind to our 13 joints."""
