"""From blocks of frames to events, for each preset."""
