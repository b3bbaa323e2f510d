"""Apply a saved model to the cohort of a new config."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from omicsweave import __version__
from omicsweave.catalog.setting import keys_of
from omicsweave.cohort import Cohort
from omicsweave.config.annotation import Annotation
from omicsweave.config.files import localise
from omicsweave.config.plan import Plan, make_plan, read_config
from omicsweave.errors import InputError, examples, suggest, warn
from omicsweave.io.model import DESCRIPTION
from omicsweave.io.output import write_json, write_table
from omicsweave.jobs.local import run_jobs
from omicsweave.ledger import INHERITED, Ledger, owning, refuse_foreign
from omicsweave.predict.calls import Prediction, apply_model, check_kinds
from omicsweave.predict.recurrence import FEWEST_PATIENTS
from omicsweave.predict.saved import Saved, open_model
from omicsweave.prepare.build import prepare_cohort
from omicsweave.runs.capture import collected_warnings
from omicsweave.runs.result import SUMMARY
from omicsweave.supervised.core.transfer import MIN_COVERAGE, doubts_in_words
from omicsweave.wording import count, series

TABLES = ("predictions", "patient_predictions", "scores", "sample_checks", "coverage")
RECORD, PAGE, REPORT_FOLDER = "prediction.json", "validation.html", "validation_report"
#: Where a new cohort's simulated files and download records go.
INPUT_FOLDER = "prediction_inputs"


def predict(
    folder: Path,
    config: Path,
    outdir: Path,
    *,
    cohort: str | None = None,
    min_coverage: float = MIN_COVERAGE,
    scaling: str = "auto",
) -> list[str]:
    """Write the predictions to ``outdir``, and return lines that say what was done."""
    if not 0 <= min_coverage <= 1:
        raise InputError(f"--min-coverage is {min_coverage:g}; give a share from 0 to 1.")
    saved, plan = open_model(folder), _plan(config, cohort, outdir)
    _claim(outdir, plan, saved)
    with collected_warnings() as warnings:
        new = _prepare(plan, saved)
        prediction = apply_model(saved, new, min_coverage=min_coverage, scaling=scaling)
    record = {"model": folder.resolve(), "method": saved.facts["method"], "cohort": new.name}
    record |= {"min_coverage": min_coverage, "scaling": scaling, "version": __version__}
    lines = [*_account(prediction, outdir), *(f"warning: {message}" for message in warnings)]
    with owning(outdir, RECORD):
        for name, table in prediction.tables.items():
            write_table(table, outdir / f"{name}.tsv")
        write_json(record | {"warnings": warnings}, outdir / RECORD)
        labelled = new.labels is not None and len(new.labels) > 0
        # Whether subtypes recur can be judged from the assays alone.
        recurring = saved.facts["family"] == "subtypes" and len(new.tumours) >= FEWEST_PATIENTS
        if labelled or new.endpoints or recurring:
            from omicsweave.predict.report import write_validation

            where, formats = (outdir / PAGE, outdir / REPORT_FOLDER), plan.config["figure_formats"]
            lines += write_validation(*where, prediction, warnings, formats)
            lines.append(f"The validation report is {outdir / PAGE}.")
    return lines


def _plan(config: Path, name: str | None, outdir: Path) -> Plan:
    """Check one cohort of a config, whose methods play no part."""
    raw = read_config(config)
    cohorts = raw["cohorts"] if isinstance(raw.get("cohorts"), Mapping) else {}
    if name is None and len(cohorts) != 1:
        raise InputError(
            f"{config}: predict takes one cohort under `cohorts:`; found "
            f"{examples(cohorts) or 'none'}.{' Name one with --cohort.' * bool(cohorts)}"
        )
    name = name or next(iter(cohorts))
    if name not in cohorts:
        raise InputError(f"--cohort: {config} has no cohort '{name}'. {suggest(name, cohorts)}")
    keys = cohorts[name]
    unused: dict[str, Any] = {"methods": [], "validate_on": None}
    raw["cohorts"] = {name: {**keys, **unused} if isinstance(keys, Mapping) else keys}
    raw = {key: raw[key] for key in raw.keys() - keys_of(Annotation)}
    return make_plan(raw | {"outdir": str(outdir.resolve() / INPUT_FOLDER)}, config)


def _claim(outdir: Path, plan: Plan, saved: Saved) -> None:
    """Check that no file would be lost, but those of an earlier prediction."""
    if (outdir / DESCRIPTION).exists() or (outdir / SUMMARY).exists():
        raise InputError(f"{outdir} holds a method's own results. Give another --outdir.")
    tables = [*TABLES, *(f"predictions_{name}" for name in saved.endpoints)]
    names = [*(f"{name}.tsv" for name in tables), PAGE, RECORD]
    rewritten = {(outdir / name).resolve() for name in (*names, REPORT_FOLDER)}
    for path in (Path(spec["path"]) for spec in plan.files if spec["path"]):
        if rewritten & {path, *path.parents}:
            raise InputError(f"Predicting would overwrite {path}. Give another --outdir.")
    if (outdir / RECORD).is_file() and not Ledger(outdir, RECORD).path.exists():
        # Release 0.1 kept no ledger, and a folder may be copied without it.
        Ledger(outdir, RECORD).add((name, None) for name in names)
        report = (path.relative_to(outdir) for path in (outdir / REPORT_FOLDER).rglob("*.*"))
        Ledger(outdir, INHERITED).add((path.as_posix(), None) for path in report)
    refuse_foreign(outdir, names)


def _prepare(plan: Plan, saved: Saved) -> Cohort:
    """Fetch, read and normalise the model's blocks as in training."""
    (name,) = plan.config["cohorts"]
    blocks, profiles = plan.config["cohorts"][name]["blocks"], saved.profiles
    if not blocks.keys() & profiles.keys():
        raise InputError(
            f"The model reads the blocks {examples(profiles, 12)}, and cohort '{name}' has "
            f"{examples(blocks, 12)}. Name its blocks as in training."
        )
    check_kinds(saved, {block: keys["kind"] for block, keys in blocks.items()})
    if extra := [block for block in blocks if block not in profiles]:
        warn(f"The model does not read the blocks {examples(extra)}.")
    run_jobs(plan, only=("download", "simulate"))
    trained = {block: profile.preparation for block, profile in profiles.items()}
    settings = localise(plan.cohort_settings(name), plan.outdir)
    cohort = prepare_cohort(name, settings, trained=trained)
    for finding in cohort.notes["findings"]:
        if finding["level"] in ("warning", "serious"):
            warn(finding["text"])
    return cohort


def _account(prediction: Prediction, outdir: Path) -> list[str]:
    tables = prediction.tables
    lines = [
        f"{row.block}: {row.found:,} of the model's {row.model_features:,} features "
        f"(coverage {row.coverage:.0%}) in {count(row.samples, 'sample')}"
        if row.status != "absent"
        else f"{row.block}: absent"
        for row in tables["coverage"].itertuples()
    ]
    name = next(iter(tables))
    if prediction.saved.model and prediction.saved.model.classes:
        sizes = tables[name]["predicted"].value_counts().sort_index()
        lines.append(f"Called: {series((f'{call} {n:,}' for call, n in sizes.items()), 20)}.")
    doubts = doubts_in_words(prediction.checks)
    return [*lines, f"Wrote {outdir / name}.tsv: {doubts}."]
