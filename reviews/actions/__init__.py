"""One function per use case. Each is one transaction, and writes its own events."""
