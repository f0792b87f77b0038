"""Webhooks that forges and other systems send to Baton."""
