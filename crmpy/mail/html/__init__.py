"""Parsing HTML into a tree."""
