"""Evaluation, metrics and reports."""
