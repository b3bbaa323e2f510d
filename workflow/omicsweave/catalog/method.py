"""What is declared about a method, and which of a cohort's blocks it takes."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from omicsweave.catalog.kinds import MOLECULAR
from omicsweave.catalog.setting import Setting, choice, flag, group, integer, listing, text


@dataclass(frozen=True)
class Recipe:
    """How prepared blocks are filtered, transformed, imputed and scaled for one method."""

    max_features: int | None = 5000
    m_values: bool = True
    #: False for a method that takes missing values.
    impute: bool = True
    scale: bool = False
    #: Raw counts in place of log-CPM, for a method with a count likelihood.
    counts: bool = False
    #: Categorical blocks become 0/1 indicators; False keeps their level codes.
    indicators: bool = True

    def setting(self) -> Setting:
        """Return the part of the recipe that a config may change."""
        return group(
            "recipe",
            "How the prepared blocks are readied for this method.",
            integer(
                "max_features",
                self.max_features,
                "Most variable features kept per block; null keeps all.",
                minimum=1,
            ).nullable(),
            flag("m_values", self.m_values, "Turn methylation betas into M-values."),
            flag("scale", self.scale, "Scale numeric features to mean 0 and variance 1."),
        )


@dataclass(frozen=True)
class Method:
    """A method's declaration. Its function is ``omicsweave.<family>._<name>.<name>``."""

    name: str
    family: str
    title: str
    #: One or two sentences for a paper's methods section; ``{parameter}`` is filled in.
    description: str
    citation: str
    parameters: tuple[Setting, ...] = ()
    #: Named sets of parameters, which may hold a ``recipe`` too.
    presets: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    recommended: bool = False
    #: Kinds of block that it can use.
    accepts: tuple[str, ...] = MOLECULAR
    #: For each entry, the cohort needs a block of one of its kinds.
    needs: tuple[tuple[str, ...], ...] = ()
    #: Cohort keys that must be set, such as ``label`` or ``survival``.
    needs_keys: tuple[str, ...] = ()
    min_blocks: int = 1
    #: Given more blocks than this, it takes the first ones.
    max_blocks: int | None = None
    #: False if it sees only the samples that have every block.
    missing_assays: bool = False
    #: None if it takes the prepared blocks as they are.
    recipe: Recipe | None = None
    #: From its parameters, the runs whose tables it reads. Those that apply run too.
    uses: Callable[[Mapping[str, Any]], Sequence[str]] = lambda parameters: ()
    threads: int = 1

    @property
    def question(self) -> tuple[str, ...]:
        """What it answers. Of the runs that answer one question, the report leads with one.

        A family answers one question, except that a class and a risk are two, and that each
        association method has its own.
        """
        apart = {"association": (self.name,), "supervised": self.needs_keys}
        return (self.family, *apart.get(self.family, ()))

    def setting(self) -> Setting:
        """Return the keys of one run of this method."""
        common = [
            text("method", self.name, "The method, for a run under a name of your own."),
            listing("blocks", None, "Blocks to use; by default all that the method accepts."),
            integer("seed", None, "A seed for this run alone.", minimum=0),
        ]
        if self.presets:
            common.append(choice("preset", None, "A named set of settings.", *self.presets))
        if self.recipe:
            common.append(self.recipe.setting())
        return group(self.name, self.title, *common, *self.parameters)

    def default_blocks(self, kinds: Mapping[str, str]) -> list[str]:
        """Pick the blocks used when the config names none."""
        names = [name for name, kind in kinds.items() if kind in self.accepts]
        if self.recipe and "copy_number" in {kinds[name] for name in names}:
            # Calls repeat the log ratios, and would give copy number two votes.
            names = [name for name in names if kinds[name] != "copy_number_calls"]
        return names[: self.max_blocks]

    def obstacle(self, kinds: Mapping[str, str], cohort: Mapping[str, Any]) -> str | None:
        """Say why it cannot run on blocks of these kinds, or return None."""
        for group_of_kinds in self.needs:
            if not set(group_of_kinds) & set(kinds.values()):
                return f"It needs a block of kind {' or '.join(group_of_kinds)}."
        if len(kinds) < self.min_blocks:
            return f"It needs at least {self.min_blocks} usable block(s), and has {len(kinds)}."
        for key in self.needs_keys:
            if not cohort.get(key):
                return f"It needs `{key}` to be set for the cohort."
        return None
