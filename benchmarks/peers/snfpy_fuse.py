"""Usage: snfpy_fuse.py K BLOCK.tsv... Prints CPU seconds, then the clusters.

A K of 0 takes the package's defaults, and has it estimate the number of clusters.
"""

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
    options = {"metric": "euclidean", "normalize": False} if k else {}
    fused = snf.snf(snf.make_affinity(blocks, **options))
    count = k or snf.get_n_clusters(fused)[0]
    clusters = spectral_clustering(fused, n_clusters=count, random_state=0)
    times.append(time.process_time() - start)
print(min(times), *clusters)
