"""What Baton knows of forges, whichever one is speaking. Pure: no database and no network."""
