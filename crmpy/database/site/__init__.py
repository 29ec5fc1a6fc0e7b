"""What a site learns from its users' reports."""
