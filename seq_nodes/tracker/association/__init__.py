"""Deciding which skeleton belongs to which person."""
