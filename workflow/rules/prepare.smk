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
