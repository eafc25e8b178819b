"""Messages to stamped arrays, live and offline."""
