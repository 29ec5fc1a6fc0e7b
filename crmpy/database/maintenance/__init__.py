"""Backing up, checking, repairing and rebuilding."""
