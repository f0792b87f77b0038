"""The database backend that `ENGINE` names."""
