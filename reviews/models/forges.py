"""Webhook sources, their senders and deliveries, and links to pull requests."""
