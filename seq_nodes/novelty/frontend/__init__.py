"""From samples to timed frames and their features."""
