"""`baton demo`: a story played over HTTP, and data worth exploring."""
