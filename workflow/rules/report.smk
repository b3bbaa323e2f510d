rule design:
    """Fit the methods of a simulation study to one of its designs."""
    input:
        stamp=stamp("study/designs/{design}.tsv"),
    output:
        fits="study/designs/{design}.tsv",
    log:
        "logs/study/{design}.log",
    wildcard_constraints:
        design=one_of(Path(table).stem for table in PLAN.designs),
    conda:
        ENVIRONMENT
    resources:
        **doubling(lambda wildcards: needs.LARGE),
    params:
        designs=PLAN.config["designs"],
        seed=PLAN.seed,
    script:
        "../scripts/design.py"


rule study:
    """Set a published study's figures beside ours."""
    input:
        sections=PLAN.run_sections,
        fits=PLAN.designs,
        files=lambda wildcards: files_of(PLAN.annotation),
        stamp=stamp("study/section.json"),
    output:
        section="study/section.json",
    log:
        "logs/study.log",
    conda:
        ENVIRONMENT
    resources:
        **doubling(lambda wildcards: needs.LARGE),
    params:
        contents=PLAN.contents,
        formats=PLAN.formats,
        annotation=PLAN.annotation,
        settings=PLAN.study_settings,
    script:
        "../scripts/study.py"


rule report:
    """Link the families, and write the page and the workbook."""
    input:
        sections=PLAN.sections,
        downloads=PLAN.download_records,
        stamp=stamp("report.html"),
    output:
        page=report("report.html", category="Report"),
        shareable=report("report_shareable.html", category="Report"),
        workbook=report("supplement.xlsx", category="Report"),
    log:
        "logs/report.log",
    conda:
        ENVIRONMENT
    resources:
        **doubling(lambda wildcards: needs.LARGE),
    params:
        title=lambda wildcards: PLAN.config["title"],
        contents=PLAN.contents,
        sections=PLAN.sections,
        records=PLAN.download_records,
        formats=PLAN.formats,
        genes=lambda wildcards: PLAN.config["genes"],
    script:
        "../scripts/report.py"


rule finish:
    """Mark outdated folders, and fail the run, once the report is written, if a method failed."""
    input:
        page="report.html",
        stamp=stamp("status.json"),
    output:
        status="status.json",
    log:
        "logs/finish.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        runs=list(PLAN.runs),
        folders=PLAN.folders,
    script:
        "../scripts/finish.py"
