"""Baton's domain: issues, locks and reviews. docs/architecture.md shows its layers."""

import sys

from reviews import moved

sys.meta_path.insert(0, moved.Finder())
