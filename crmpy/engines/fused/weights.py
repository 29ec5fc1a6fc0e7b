"""The weights of `decision.py`, in pR. `scripts/fit` writes this file."""

WEIGHTS = {
    "plain": {
        "constant": 0.5,
        "margin": -2.82,
        "scarcity of spam": -1.06,
    },
    "scant": {
        "shortage of ham": 0.35,
        "surplus of spam": 3.08,
    },
    "narrow": {
        "constant": -16.33,
        "margin": -1.19,
        "narrowness": 1.46,
        "origin likeness": -8.0,
        "content likeness": -1.58,
        "spam trained": 3.41,
        "new structure": 1.36,
    },
}
