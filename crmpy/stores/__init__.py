"""Mapping feature keys to numbers, and keeping those numbers safe on disk."""
