"""Training a policy, offline and on site."""
