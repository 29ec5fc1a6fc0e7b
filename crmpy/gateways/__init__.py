"""The ways in for mail systems. They hold no scoring logic."""
