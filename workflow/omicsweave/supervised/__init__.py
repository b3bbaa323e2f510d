"""Classifiers and risk models, with cross-validated evidence."""

from omicsweave.lazy import family_exports

__all__, __getattr__ = family_exports(
    __name__, Design="study", Model="model", Supervised="result", train_ensemble="_ensemble"
)
