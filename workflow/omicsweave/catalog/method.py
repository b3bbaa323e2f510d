"""What is declared about a method, and which of a cohort's blocks it takes."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from importlib import import_module
from typing import Annotated, Any, Literal

from typing_extensions import TypedDict

from omicsweave.catalog.kinds import MOLECULAR, without_repeats
from omicsweave.catalog.setting import Settings, key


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


@cache
def recipe_settings(own: Recipe) -> Any:
    """Declare the part of a recipe that a config may change, with a method's own defaults."""
    kept = "Most variable features kept per block; null keeps all."

    class RecipeSettings(Settings, total=False):
        max_features: Annotated[int | None, key(own.max_features, kept, ge=1)]
        m_values: Annotated[bool, key(own.m_values, "Turn methylation betas into M-values.")]
        scale: Annotated[bool, key(own.scale, "Scale numeric features to mean 0 and variance 1.")]

    return RecipeSettings


class RunSettings(Settings):
    """The keys that a run of any method takes."""

    method: Annotated[str | None, key(None, "The method, for a run under a name of your own.")]
    blocks: Annotated[
        list[str] | None, key(None, "Blocks to use; by default all that the method accepts.")
    ]
    seed: Annotated[int | None, key(None, "A seed for this run alone.", ge=0)]


@dataclass(frozen=True)
class Method:
    """A method's declaration. Its function is ``omicsweave.<family>.<name>``."""

    name: str
    family: str
    title: str
    #: One or two sentences for a paper's methods section; ``{parameter}`` is filled in.
    description: str
    citation: str
    #: The keyword arguments of its function, and the further keys that its analysis reads.
    settings: Any = Settings
    options: Any = Settings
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

    def room(self, module: str = "") -> Any:
        """Import its family's package, or a module of it: only now, so that parsing stays light."""
        return import_module(f"omicsweave.{self.family}.{module}".rstrip("."))

    @property
    def function(self) -> Callable[..., Any]:
        """Its public function."""
        return getattr(self.room(), self.name)

    @property
    def analysis(self) -> Callable[..., Any]:
        """Its family's ``analysis.run``, from a job to its output."""
        return self.room("analysis").run

    @cached_property
    def keys(self) -> Any:
        """All that a config may say of one run: a group of settings."""
        more: dict[str, Any] = {}
        if self.presets:
            names = Literal[*self.presets] | None  # type: ignore[valid-type]
            more["preset"] = Annotated[names, key(None, "A named set of settings.")]
        if self.recipe:
            meaning = "How the prepared blocks are readied for this method."
            more["recipe"] = Annotated[recipe_settings(self.recipe), key({}, meaning)]
        first, *rest = (g.__annotations__ for g in (RunSettings, self.settings, self.options))
        return TypedDict(self.name, first | more | rest[0] | rest[1])  # type: ignore[operator]

    def default_blocks(self, kinds: Mapping[str, str]) -> list[str]:
        """Pick the blocks used when the config names none."""
        taken = {name: kind for name, kind in kinds.items() if kind in self.accepts}
        return (without_repeats(taken) if self.recipe else list(taken))[: self.max_blocks]

    def obstacle(self, kinds: Mapping[str, str], cohort: Mapping[str, Any]) -> str | None:
        """Say why it cannot run on blocks of these kinds, or return None."""
        for group_of_kinds in self.needs:
            if not set(group_of_kinds) & set(kinds.values()):
                return f"It needs a block of kind {' or '.join(group_of_kinds)}."
        if len(kinds) < self.min_blocks:
            return f"It needs at least {self.min_blocks} usable block(s), and has {len(kinds)}."
        for name in self.needs_keys:
            if not cohort.get(name) and not (name == "survival" and cohort.get("endpoints")):
                return f"It needs `{name}` to be set for the cohort."
        return None
