"""What every write needs: authority, liveness, comments, events, and the ways out to the network."""
