"""Judging mail on the last committed state, without a lock."""
