"""Reading a comment for its verdict and its mentions. Pure."""
