"""Time mvlearn's AJIVE at two numbers of draws; print seconds extended to 1,000, and joint rank.

Usage: mvlearn_ajive.py BLOCKS.npz [RANK...]
"""

import sys
import time

import numpy as np
from mvlearn.decomposition import AJIVE

blocks = list(np.load(sys.argv[1]).values())
ranks = [int(rank) for rank in sys.argv[2:]] or None
seconds = {}
for draws in (2, 22):
    model = AJIVE(ranks, n_wedin_samples=draws, n_randdir_samples=draws, random_state=1)
    start = time.process_time()
    model.fit(blocks)
    seconds[draws] = time.process_time() - start
print(seconds[2] + (seconds[22] - seconds[2]) / 20 * 998, model.joint_rank_)
