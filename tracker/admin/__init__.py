"""The review desk: the Django admin, for people. Its pages read through queries and write through actions."""
