# Only the two local rules of this file touch the network.


rule download:
    """Fetch one public file into the cache."""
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
        step=SCHEDULE.untracked_step("download"),
    script:
        SCRIPT


rule look_up_genes:
    """Ask mygene.info for a cohort's gene ids, into the cache, if its config says so."""
    input:
        SCHEDULE.inputs("look_up_genes"),
    output:
        "downloads/genes/{task}.json",
    log:
        "logs/downloads/genes/{task}.log",
    wildcard_constraints:
        task=SCHEDULE.pattern("look_up_genes"),
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        **SCHEDULE.resources("look_up_genes"),
    params:
        step=SCHEDULE.step("look_up_genes"),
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
