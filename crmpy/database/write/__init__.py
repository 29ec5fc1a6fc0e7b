"""Committing training, and recovering from a crash."""
