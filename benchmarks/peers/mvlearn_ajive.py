"""Time mvlearn's AJIVE; print its seconds for 1,000 draws, and the joint rank.

Usage: mvlearn_ajive.py BLOCKS.npz [RANK...]
With ranks, the time is extended from 2 and 22 draws. Without, it runs at its defaults.
"""

import sys
import time

import numpy as np
from mvlearn.decomposition import AJIVE

blocks = list(np.load(sys.argv[1]).values())
ranks = [int(rank) for rank in sys.argv[2:]] or None
seconds = {}
for draws in (2, 22 if ranks else 1000):
    model = AJIVE(ranks, n_wedin_samples=draws, n_randdir_samples=draws, random_state=1)
    start = time.process_time()
    model.fit(blocks)
    seconds[draws] = time.process_time() - start
print(seconds[2] + (seconds[draws] - seconds[2]) / (draws - 2) * 998, model.joint_rank_)
