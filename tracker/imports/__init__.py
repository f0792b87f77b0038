"""Reading other trackers' exports, and sending them to Baton."""
