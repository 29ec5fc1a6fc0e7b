"""Scatter codes, sparse distributed memory and sequence memory."""
