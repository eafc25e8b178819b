"""Scoring the tracker."""
