"""Where each person will be in the next seconds."""
