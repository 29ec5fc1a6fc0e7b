"""The weights of `decision.py`, in pR. `scripts/fit` writes this file."""

WEIGHTS = {
    "plain": {
        "constant": 0.5,
        "margin": -2.83,
        "scarcity of spam": -1.15,
    },
    "scant": {
        "shortage of ham": 1.78,
        "that shortage, squared": -3.65,
        "surplus of spam": 3.17,
    },
    "narrow": {
        "constant": -16.1,
        "margin": -1.16,
        "narrowness": 1.55,
        "origin likeness": -8.12,
        "content likeness": -1.84,
        "spam trained": 3.28,
        "new structure": 1.33,
    },
}
