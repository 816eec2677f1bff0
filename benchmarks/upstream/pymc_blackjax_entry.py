"""PyMC's entry point to BlackJAX's NUTS."""

import pymc as pm

with pm.Model():
    pm.Normal("x")
    try:
        pm.sample(100, chains=1, nuts_sampler="blackjax", progressbar=False)
        print("sampled")
    except TypeError as error:
        print("TypeError:", error)
