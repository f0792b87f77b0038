"""The door for forges and other systems that send Baton webhooks."""
