"""Recording what runs have used, and holding agents to their daily budgets."""
