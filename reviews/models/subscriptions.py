"""Subscriptions to events, and the messages sent to them."""
