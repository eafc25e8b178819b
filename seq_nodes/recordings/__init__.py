"""Messages, bags and files to and from stamped arrays."""
