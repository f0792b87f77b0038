"""Pausing, resuming, cancelling and restoring a subtree, all or nothing."""
