"""Fit mofapy2 to the blocks of an .npz, and print CPU seconds, final bound and best bound.

Usage: mofapy2_fit.py BLOCKS.npz N_FACTORS FITTED.npz
"""

import sys
import time

import numpy as np
from mofapy2.run.entry_point import entry_point

source, n_factors, target = sys.argv[1:]
blocks = dict(np.load(source))
binary = [set(np.unique(x[~np.isnan(x)])) <= {0, 1} for x in blocks.values()]

start = time.process_time()
fit = entry_point()
fit.set_data_options(scale_views=False)
fit.set_data_matrix(
    [[x.copy()] for x in blocks.values()],
    likelihoods=["bernoulli" if is_binary else "gaussian" for is_binary in binary],
)
fit.set_model_options(
    factors=int(n_factors), spikeslab_weights=True, ard_weights=True, ard_factors=False
)
fit.set_train_options(
    iter=1000, convergence_mode="fast", dropR2=None, startELBO=1, freqELBO=5, seed=1, quiet=True
)
fit.build()
fit.run()
seconds = time.process_time() - start

scores = fit.model.nodes["Z"].getExpectation()
weights = fit.model.nodes["W"].getExpectation()
np.savez(target, **{name: scores @ w.T for name, w in zip(blocks, weights, strict=True)})
bounds = np.asarray(fit.model.train_stats["elbo"], dtype=float)
bounds = bounds[~np.isnan(bounds)]
print(f"\n{seconds} {bounds[-1]} {bounds.max()}")
