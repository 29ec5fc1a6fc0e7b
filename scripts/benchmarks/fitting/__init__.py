"""`scripts/fit`: the weights of the default classifier's decision."""
