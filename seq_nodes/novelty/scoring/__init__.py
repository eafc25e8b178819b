"""From features to log-probabilities and events."""
