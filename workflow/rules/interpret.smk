rule interpret:
    """Follow up one run: enrichment, survival, markers and figures."""
    input:
        SCHEDULE.inputs("interpret"),
    output:
        "{task}/section.json",
    log:
        "logs/{task}.interpret.log",
    wildcard_constraints:
        task=SCHEDULE.pattern("interpret"),
    group:
        SCHEDULE.group
    conda:
        ENVIRONMENT
    resources:
        **SCHEDULE.resources("interpret"),
    params:
        step=SCHEDULE.step("interpret"),
    script:
        SCRIPT


rule compare:
    """Set one family's runs on a cohort side by side."""
    input:
        SCHEDULE.inputs("compare"),
    output:
        "{task}/section.json",
    log:
        "logs/{task}.log",
    wildcard_constraints:
        task=SCHEDULE.pattern("compare"),
    conda:
        ENVIRONMENT
    resources:
        **SCHEDULE.resources("compare"),
    params:
        step=SCHEDULE.step("compare"),
    script:
        SCRIPT
