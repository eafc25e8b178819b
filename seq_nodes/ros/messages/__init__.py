"""Building the messages that the nodes publish."""
