"""The weights of `decision.py`, in pR. `scripts/fit` writes this file."""

WEIGHTS = {
    "plain": {"constant": 0.49, "margin": -2.42, "scarcity of spam": -0.81},
    "scant": {"constant": 0.27, "margin": -2.15, "fewness of ham": 1.22, "surplus of spam": 3.49},
    "narrow": {
        "constant": -10.23,
        "margin": -0.91,
        "narrowness": 3.18,
        "origin likeness": -8.34,
        "content likeness": -1.98,
        "spam trained": 0.92,
        "new structure": 1.41,
    },
}
