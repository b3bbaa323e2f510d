"""Write the page, the workbook and the overview from the saved sections."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from omicsweave.config.methods import FAMILIES
from omicsweave.io.genes import to_symbols
from omicsweave.io.output import read_json, write_json
from omicsweave.overview.cohorts import compare_cohorts, score_against_truth
from omicsweave.overview.links import link_families
from omicsweave.overview.lookup.index import pack_lookups
from omicsweave.overview.lookup.parts import GeneParts
from omicsweave.overview.opening import describe_cohort, opening, statements_of, terminal_lines
from omicsweave.overview.paper import add_paper_figures, panels_of
from omicsweave.overview.provenance import describe_methods, record_runs
from omicsweave.overview.results import Results
from omicsweave.report.embedded import Table
from omicsweave.report.page import Chapter, Part, Profile, Sharing, Statement, write_page
from omicsweave.report.privacy import Identifiers
from omicsweave.report.section import SECTION, Section, item_key
from omicsweave.report.workbook import Sheet, write_workbook
from omicsweave.report.writing import writing_section
from omicsweave.runs.capture import crash_report
from omicsweave.wording import series

WORKBOOK, SHAREABLE = "supplement.xlsx", "report_shareable.html"
#: Rows of a table that the workbook takes, from an open part and from a folded one.
WORKBOOK_ROWS = {False: 25_000, True: 200}


def main(
    output: Path,
    title: str,
    contents: Mapping[str, Sequence[str]],
    sections: Sequence[str],
    formats: Sequence[str],
    genes: Sequence[str],
    records: Sequence[str] = (),
) -> None:
    """Write ``report.html``; ``contents`` names each cohort's runs, ``records`` the downloads."""
    outdir = output.parent
    paths = [outdir / section for section in sections]
    all_results = [Results.open(outdir / name, runs, paths) for name, runs in contents.items()]
    several = len(all_results) > 1

    def written(heading: str, folder: Path, fill: Callable[[Section], None]) -> Part:
        with writing_section(folder / SECTION, formats) as section:
            fill(section)
        return Part(heading, folder)

    chapters: list[Chapter] = []
    statements: list[Statement] = []
    for results in all_results:
        name = results.cohort.name
        links = written("Across analyses", results.links, partial(link_families, results))
        results.sections[results.links] = links.section
        figures = partial(add_paper_figures, results)
        paper = written("Paper figures", outdir / "overview" / "paper" / name, figures)
        chapters += _filled(
            [*_chapters(results), *(Chapter(p.title, [p], name) for p in (links, paper))]
        )
        statements += opening(results)
    parts = [Part("Published study", outdir / "study")] * (outdir / "study" / SECTION in paths)
    overviews: list[tuple[str, str, Callable[..., None]]] = [
        *[("Cohorts compared", "cohorts", compare_cohorts)] * several,
        ("Planted truth", "truth", score_against_truth),
        ("Methods", "methods", partial(describe_methods, [read_json(outdir / r) for r in records])),
        ("What ran", "record", record_runs),
    ]
    for heading, folder, fill in overviews:
        parts.append(written(heading, outdir / "overview" / folder, partial(fill, all_results)))
    chapters += _filled([Chapter(part.title, [part]) for part in parts])
    statements += [said for p in parts for said in statements_of(p.title, p.folder, p.section)]

    crashes = {
        part.folder.relative_to(outdir).as_posix(): crash
        for chapter in chapters
        for part in chapter.parts
        if (crash := part.section["facts"].get("crash"))
    }
    # Arrow and zlib do most of the workbook, and leave the interpreter free meanwhile.
    with ThreadPoolExecutor(1) as beside:
        workbook = beside.submit(write_workbook, outdir / WORKBOOK, list(_sheets(chapters, outdir)))
        profiles, faults = _profiles(all_results, genes)
        workbook.result()
    statements += faults
    crashes |= {f"{said.group}'s look-ups": said.text for said in faults if said.level == "serious"}

    who = [
        Statement("Cohort", profile.description, group=name) for name, profile in profiles.items()
    ]
    order = [*profiles, ""]
    said = sorted([*who, *statements], key=lambda statement: order.index(statement.group))
    summary = {"lines": terminal_lines(said, several), "crashes": crashes}
    write_json(summary, outdir / "overview" / "summary.json")
    ids = Identifiers(name for results in all_results for name in results.identifiers())
    sharing = Sharing(outdir / SHAREABLE, ids)
    write_page(
        output, title, chapters, statements, profiles=profiles, workbook=WORKBOOK, sharing=sharing
    )


def _chapters(results: Results) -> Iterator[Chapter]:
    name = results.cohort.name
    yield Chapter("Data", [Part("Data", results.folder / "quality")], name)
    if (scores := results.folder / "scores") in results.sections:
        yield Chapter("Scores", [Part("Purity, immune cells and pathways", scores)], name)
    for family, heading in FAMILIES.items():
        parts = [
            Part(
                job.method.title + f": {job.name}" * (job.name != job.method.name),
                job.folder,
                f"Run `{job.name}`, on {series(job.block_names, limit=10)}.",
                folded=not results.leads(job),
                warnings=job.summary["warnings"],
                label=job.method.title if results.leads(job) else job.name,
                tables=results.tables[job.name],
            )
            for job in results.done(family)
        ]
        parts += [
            Part(
                f"Validation of {job.name}",
                job.folder / "validation",
                folded=not results.leads(job),
            )
            for job in results.done(family)
            if job.folder / "validation" in results.sections
        ]
        if (comparison := results.folder / "comparison" / family) in results.sections:
            parts.append(Part("Methods compared", comparison))
        yield Chapter(heading, sorted(parts, key=lambda part: part.folded), name)


def _filled(chapters: Sequence[Chapter]) -> list[Chapter]:
    """Leave out the parts with nothing to show, and then the chapters without parts."""
    kept = [
        Chapter(c.title, [part for part in c.parts if any(part.section.values())], c.group)
        for c in chapters
    ]
    return [chapter for chapter in kept if chapter.parts]


def _profiles(
    all_results: Sequence[Results], genes: Sequence[str]
) -> tuple[dict[str, Profile], list[Statement]]:
    """Return each cohort's profile, and what went wrong. A fault costs only the look-ups."""
    profiles, faults, unknown = {}, [], list(genes)
    for results in all_results:
        name = results.cohort.name
        symbols = to_symbols(genes, results.cohort.species).dropna().to_dict() if genes else {}
        try:
            parts = GeneParts(results, {*genes, *symbols.values()})
            lookups = pack_lookups(parts)
            known = {*parts.genes.tolist(), *parts.features["feature"].tolist()}
            unknown = [gene for gene in unknown if known.isdisjoint([gene, symbols.get(gene)])]
        except Exception as error:
            lookups = {}, {}
            faults.append(Statement("Look-ups", crash_report(error), "serious", group=name))
        profiles[name] = Profile(describe_cohort(results), _cover(results), *lookups)
    if unknown:
        text = f"`genes` names {series(unknown)}, which no assay has."
        faults.append(Statement("Look-ups", text, "warning"))
    return profiles, faults


def _cover(results: Results) -> list[tuple[Path, str]]:
    """Pick the figures beside the opening: the cohort at a glance, and its main outcome."""
    first = [panels_of(results, paper)[:1] for paper in ("cohort", "survival", "prediction")]
    return [(folder, item_key(item)) for panels in first for folder, item in panels][:2]


def _sheets(chapters: Sequence[Chapter], outdir: Path) -> Iterator[Sheet]:
    for chapter in chapters:
        for part in chapter.parts:
            tables = [table for table in part.shown.values() if isinstance(table, Table)]
            # A folded part is a second opinion: its first table is enough.
            for table in tables[: 1 if part.folded else None]:
                item = table.item
                yield Sheet(
                    name=f"{part.folder.name} {item['name']}",
                    title=" / ".join(filter(None, [chapter.group, part.title, item["title"]])),
                    table=table.first.head(WORKBOOK_ROWS[part.folded]),
                    total_rows=item["total_rows"],
                    file=table.file.relative_to(outdir).as_posix(),
                )
