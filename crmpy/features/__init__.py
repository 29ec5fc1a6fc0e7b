"""Turning text into hashed features."""
