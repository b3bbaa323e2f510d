rule check_annotation:
    """Read the gene sets and gene lists once, to find any fault before the methods start."""
    input:
        SCHEDULE.inputs("check_annotation"),
    output:
        ANNOTATION_CHECKED,
    log:
        "logs/annotation.log",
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
        ancient(ANNOTATION_CHECKED),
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
