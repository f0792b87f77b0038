"""People and agents coming and going: their logins, what they lose, and who takes their place."""
