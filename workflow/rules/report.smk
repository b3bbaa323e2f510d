rule study:
    """Set a published study's figures beside ours."""
    input:
        SCHEDULE.inputs("study"),
    output:
        "study/section.json",
    log:
        "logs/study.log",
    conda:
        ENVIRONMENT
    threads: 8
    resources:
        **SCHEDULE.resources("study"),
    params:
        step=SCHEDULE.step("study"),
    script:
        SCRIPT


rule report:
    """Link the families, and write the page and the workbook."""
    input:
        SCHEDULE.inputs("report"),
    output:
        "report.html",
    log:
        "logs/report.log",
    conda:
        ENVIRONMENT
    resources:
        **SCHEDULE.resources("report"),
    params:
        step=SCHEDULE.step("report"),
    script:
        SCRIPT


rule finish:
    """Fail the run, once the report is written, if any method failed."""
    input:
        SCHEDULE.inputs("finish"),
    output:
        "status.json",
    log:
        "logs/finish.log",
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        **SCHEDULE.resources("finish"),
    params:
        step=SCHEDULE.step("finish"),
    script:
        SCRIPT
