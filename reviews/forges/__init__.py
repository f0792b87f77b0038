"""What the events of a forge do to issues. `events`, `heads` and `urls` are pure."""
