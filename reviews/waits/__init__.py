"""What each open issue waits for, and what ends the wait."""
