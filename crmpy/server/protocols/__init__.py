"""What the server speaks."""
