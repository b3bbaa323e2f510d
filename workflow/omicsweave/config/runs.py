"""Decide which methods run on a cohort, on which blocks and with which parameters."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import Any

from omicsweave.catalog.setting import pick
from omicsweave.catalog.validate import validate
from omicsweave.config.files import resolve
from omicsweave.config.methods import METHODS
from omicsweave.errors import InputError, suggest

#: The families whose models are held against the cohort named by `validate_on`.
VALIDATED = ("subtypes", "supervised")


@dataclass(frozen=True)
class Run:
    """One run of a method on a cohort."""

    cohort: str
    name: str
    method: str
    blocks: list[str]
    parameters: dict[str, Any]
    #: Fields of a `Recipe`, or None for a method that takes the prepared blocks as they are.
    recipe: dict[str, Any] | None
    preset: str | None
    seed: int
    #: Why the config rules it out, if it does.
    obstacle: str | None
    #: Runs of the same cohort whose tables it reads.
    uses: list[str]
    #: Whether the config names it. One that came unasked is skipped if the data do not suit it.
    requested: bool = False
    #: Whether it runs only because another run reads it.
    supporting: bool = False
    #: The cohort on which its saved model is validated.
    validate_on: str | None = None

    @property
    def family(self) -> str:
        """Its method's family."""
        return METHODS[self.method].family

    @property
    def folder(self) -> str:
        """Its folder, relative to OUTDIR."""
        return f"{self.cohort}/{self.name}"


def plan_runs(name: str, cohort: Mapping[str, Any], seed: int, base: Path) -> dict[str, Run]:
    """Return the cohort's runs by name, including those that others read from."""

    def plan(run: str, settings: Any) -> Run:
        return _plan_run(name, cohort, run, settings, seed, base)

    wanted = cohort["methods"]
    if not isinstance(wanted, Mapping):
        wanted = dict.fromkeys(map(str, [wanted] if isinstance(wanted, str) else wanted), True)
    runs: dict[str, Run] = {}
    for key, settings in wanted.items():
        if key.lower() in ("all", "recommended"):
            offered = [m.name for m in METHODS.values() if m.recommended or key.lower() == "all"]
            unlisted = [method for method in offered if settings and method not in wanted]
            runs |= {method: run for method in unlisted if not (run := plan(method, {})).obstacle}
        elif settings is not False:
            runs[key] = replace(plan(key, settings), requested=True)

    waiting = [run for run in runs.values() if not run.obstacle]
    while waiting:
        run = waiting.pop()
        used = METHODS[run.method].uses(run.parameters)
        for other in used:
            if (
                other not in wanted
                and other not in runs
                and not (added := plan(other, {})).obstacle
            ):
                runs[other] = replace(added, supporting=True)
                waiting.append(runs[other])
        runs[run.name] = replace(run, uses=[other for other in used if other in runs])
    try:
        TopologicalSorter({run.name: run.uses for run in runs.values()}).prepare()
    except CycleError as error:
        circle = " -> ".join(error.args[1])
        raise InputError(f"cohorts.{name}.methods: these runs read each other: {circle}.") from None
    return runs


def _plan_run(
    cohort_name: str, cohort: Mapping[str, Any], name: str, settings: Any, seed: int, base: Path
) -> Run:
    place = f"cohorts.{cohort_name}.methods.{name}"
    settings = {} if settings is None or settings is True else settings
    if not isinstance(settings, Mapping):
        raise InputError(
            f"{place}: expected settings such as {{k: 4}} or {{}}, found {settings!r}."
        )
    method_name = str(settings.get("method", name)).lower()
    if method_name not in METHODS:
        raise InputError(
            f"{place}: there is no method '{method_name}'. {suggest(method_name, METHODS)} "
            "A run under a name of your own needs `method:`."
        )
    method = METHODS[method_name]
    values = validate(method.keys, settings, place)
    if preset := values.get("preset"):
        values = validate(method.keys, _overlay(method.presets[preset], settings), place)
    values = resolve(values, base, place, cohort_name)

    kinds = {block: spec["kind"] for block, spec in cohort["blocks"].items()}
    kinds |= dict.fromkeys(cohort.get("score_blocks") or (), "continuous")
    blocks = list(dict.fromkeys(values["blocks"] or method.default_blocks(kinds)))
    for block in blocks:
        if block not in kinds:
            raise InputError(f"{place}.blocks: no block '{block}'. {suggest(block, kinds)}")
        if kinds[block] not in method.accepts:
            raise InputError(
                f"{place}.blocks: {method.name} does not take '{block}', of kind {kinds[block]}. "
                f"It takes {', '.join(method.accepts)}."
            )
    if method.max_blocks and len(blocks) > method.max_blocks:
        raise InputError(f"{place}.blocks: {method.name} takes {method.max_blocks} blocks.")
    return Run(
        cohort=cohort_name,
        name=name,
        method=method.name,
        blocks=blocks,
        parameters=pick(method.settings, values) | pick(method.options, values),
        recipe=vars(method.recipe) | values["recipe"] if method.recipe else None,
        preset=preset,
        seed=seed if values["seed"] is None else values["seed"],
        obstacle=method.obstacle({block: kinds[block] for block in blocks}, cohort),
        uses=[],
        validate_on=cohort.get("validate_on") if method.family in VALIDATED else None,
    )


def _overlay(below: Mapping[str, Any], above: Mapping[str, Any]) -> dict[str, Any]:
    merged = dict(below)
    for key, value in above.items():
        key = key.lower() if key.lower() in below else key
        both = isinstance(value or {}, Mapping) and isinstance(merged.get(key), Mapping)
        merged[key] = _overlay(merged[key], value or {}) if both else value
    return merged
