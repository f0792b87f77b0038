"""What each kind of client does, over and over. They act on stale views of a few issues, so that they collide."""
