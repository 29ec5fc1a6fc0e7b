"""The supervisor, its workers, and their helpers."""
