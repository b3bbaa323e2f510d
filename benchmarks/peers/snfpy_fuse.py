"""Usage: snfpy_fuse.py K BLOCK.tsv... Prints CPU seconds, then the clusters."""

import sys
import time
from typing import Any

import numpy as np
import snf
from sklearn.cluster import spectral_clustering
from sklearn.utils import check_array


def checked(array: Any, force_all_finite: bool = True, **options: Any) -> Any:
    """Accept the keyword that snfpy uses and scikit-learn has since renamed."""
    return check_array(array, ensure_all_finite=force_all_finite, **options)


snf.compute.check_array = checked
k = int(sys.argv[1])
blocks = [np.loadtxt(path, delimiter="\t", skiprows=1)[:, 1:] for path in sys.argv[2:]]
times = []
for _ in range(5 if len(blocks[0]) < 500 else 1):
    start = time.process_time()
    kernels = snf.make_affinity(blocks, metric="euclidean", K=20, mu=0.5, normalize=False)
    clusters = spectral_clustering(snf.snf(kernels, K=20, t=20), n_clusters=k, random_state=0)
    times.append(time.process_time() - start)
print(min(times), *clusters)
