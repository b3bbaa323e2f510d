rule check_annotation:
    """Read the gene sets and gene lists once, to find any fault before the methods start."""
    input:
        SCHEDULE.inputs("check_annotation"),
    output:
        ANNOTATION_CHECKED,
    log:
        "logs/annotation.log",
    # It goes first, rather than as an input of prepare, which a new gene list must not rerun.
    # ancient() is no help: Snakemake then overlooks that job's own changed parameters.
    priority: 1
    localrule: True
    conda:
        ENVIRONMENT
    params:
        step=SCHEDULE.step("check_annotation"),
    script:
        SCRIPT


rule prepare:
    """Read, check, match and normalise a cohort's files."""
    input:
        SCHEDULE.inputs("prepare"),
    output:
        "{task}/prepared/cohort.json",
    log:
        "logs/{task}/prepare.log",
    wildcard_constraints:
        task=SCHEDULE.pattern("prepare"),
    conda:
        ENVIRONMENT
    resources:
        **SCHEDULE.resources("prepare"),
    params:
        step=SCHEDULE.step("prepare"),
    script:
        SCRIPT


rule quality:
    """Show what went in, what was dropped, and whether to trust it."""
    input:
        SCHEDULE.inputs("quality"),
    output:
        "{task}/quality/section.json",
    log:
        "logs/{task}/quality.log",
    wildcard_constraints:
        task=SCHEDULE.pattern("quality"),
    conda:
        ENVIRONMENT
    resources:
        **SCHEDULE.resources("quality"),
    params:
        step=SCHEDULE.step("quality"),
    script:
        SCRIPT
