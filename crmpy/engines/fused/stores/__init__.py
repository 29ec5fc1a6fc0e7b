"""Where `fused` keeps a count for each class and a weight, by feature."""
