"""Apply a saved factor model to new samples."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from omicsweave.factors.core.linear import LinearModel
from omicsweave.factors.methods.mofa.model import MofaModel
from omicsweave.factors.result import BlockModel, FactorModel


def from_state(state: Mapping[str, Any]) -> FactorModel:
    """Rebuild a model from its ``state()``."""
    fields = dict(state)
    fields["blocks"] = {
        name: BlockModel(**(block | {"features": pd.Index(block["features"])}))
        for name, block in state["blocks"].items()
    }
    kind = {"LinearModel": LinearModel, "MofaModel": MofaModel}[fields.pop("type")]
    return kind(**fields)


def project(state: Mapping[str, Any], blocks: Any) -> pd.DataFrame:
    """Return samples x factors for new blocks, from a model's ``state()``.

    Blocks have been through the training recipe. Any may be absent, for some samples or for all.
    """
    return from_state(state).project(blocks)
