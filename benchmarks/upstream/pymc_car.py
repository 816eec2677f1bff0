"""The covariance of the draws of PyMC's CAR, beside that of its density."""

import numpy as np
import pymc as pm

W = np.roll(np.eye(4), 1, 0) + np.roll(np.eye(4), -1, 0)
S = np.linalg.inv(1.7 * (np.diag(W.sum(0)) - 0.6 * W))
x = pm.draw(pm.CAR.dist(np.zeros(4), W, 0.6, 1.7, size=100_000), random_seed=1)
print(np.cov(x.T)[0])
print(S[0])
print((S @ S)[0])
