"""The clients and servers of the `serve` section."""
