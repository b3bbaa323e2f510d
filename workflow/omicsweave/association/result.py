"""What every association method returns."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import pandas as pd


@dataclass(frozen=True)
class Associations:
    """The tables of one analysis, as the workflow writes them."""

    #: One row per feature.
    features: pd.DataFrame
    #: The method's further tables, by name.
    tables: Mapping[str, pd.DataFrame] = field(default_factory=dict)
    #: JSON facts, such as ``n_samples``.
    facts: Mapping[str, Any] = field(default_factory=dict)
