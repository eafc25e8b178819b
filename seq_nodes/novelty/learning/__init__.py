"""Training a site's model."""
