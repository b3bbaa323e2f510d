"""The shuffles that genes with different numbers of tumours share."""

import numpy as np
import pytest

from omicsweave.drivers.core.shuffles import among_first
from omicsweave.numerics.permutations import draw_permutations


@pytest.mark.parametrize(("size", "count"), [(500, 7), (499, 499), (300, 40), (20, 1), (20, 10)])
def test_shuffles_of_fewer_samples_keep_their_order(size, count):
    orders = draw_permutations(500, 50, np.random.default_rng(0))
    orders[0] = np.arange(500)[::-1]
    expected = [order[order < size][:count] for order in orders]
    np.testing.assert_array_equal(among_first(orders, size, count), expected)
