"""Taking in another tracker's issues, many in each statement, and without waking or mailing anybody."""
