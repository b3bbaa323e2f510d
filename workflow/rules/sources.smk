rule download:
    """Fetch one public file into the cache. No other rule touches the network."""
    input:
        SCHEDULE.inputs("download"),
    output:
        "downloads/{task}.json",
    log:
        "logs/downloads/{task}.log",
    wildcard_constraints:
        task=SCHEDULE.pattern("download"),
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        **SCHEDULE.resources("download"),
    params:
        step=SCHEDULE.step("download"),
    script:
        SCRIPT


rule simulate:
    """Write a cohort with planted truth."""
    input:
        SCHEDULE.inputs("simulate"),
    output:
        "{task}/simulated/simulation.json",
    log:
        "logs/{task}/simulate.log",
    wildcard_constraints:
        task=SCHEDULE.pattern("simulate"),
    conda:
        ENVIRONMENT
    resources:
        **SCHEDULE.resources("simulate"),
    params:
        step=SCHEDULE.step("simulate"),
    script:
        SCRIPT
