rule check_annotation:
    """Read the gene sets and gene lists once, to find any fault before the methods start."""
    input:
        files=lambda wildcards: files_of(PLAN.annotation),
        stamp=stamp("downloads/annotation.checked"),
    output:
        checked="downloads/annotation.checked",
    log:
        "logs/annotation.log",
    # It goes first, rather than as an input of prepare, which a new gene list must not rerun.
    priority: 1
    localrule: True
    conda:
        ENVIRONMENT
    params:
        annotation=PLAN.annotation,
    script:
        "../scripts/annotation.py"


rule prepare:
    """Read, check, match and normalise a cohort's files."""
    input:
        files=lambda wildcards: files_of(cohort_settings(wildcards)),
        gene_ids=lambda wildcards: PLAN.look_ups(wildcards.cohort),
        stamp=stamp("{cohort}/prepared/cohort.json"),
    output:
        cohort="{cohort}/prepared/cohort.json",
    log:
        "logs/{cohort}/prepare.log",
    wildcard_constraints:
        cohort=COHORTS,
    conda:
        ENVIRONMENT
    threads: lambda wildcards: reading_needs(wildcards).threads
    resources:
        **doubling(reading_needs),
    params:
        name="{cohort}",
        settings=cohort_settings,
    script:
        "../scripts/prepare.py"


rule quality:
    """Show what went in, what was dropped, and whether to trust it."""
    input:
        cohort="{cohort}/prepared/cohort.json",
        stamp=stamp("{cohort}/quality/section.json"),
    output:
        section="{cohort}/quality/section.json",
    log:
        "logs/{cohort}/quality.log",
    wildcard_constraints:
        cohort=COHORTS,
    conda:
        ENVIRONMENT
    resources:
        **doubling(section_needs),
    params:
        formats=PLAN.formats,
    script:
        "../scripts/quality.py"


rule scores:
    """Show the purity, immune and pathway scores, and what they go with."""
    input:
        cohort="{cohort}/prepared/cohort.json",
        stamp=stamp("{cohort}/scores/section.json"),
    output:
        section="{cohort}/scores/section.json",
    log:
        "logs/{cohort}/scores.log",
    wildcard_constraints:
        cohort=COHORTS,
    conda:
        ENVIRONMENT
    resources:
        **doubling(section_needs),
    params:
        formats=PLAN.formats,
        seed=PLAN.seed,
    script:
        "../scripts/scores.py"
