# One rule per method of the catalog, under the method's name: snf, mofa, diablo and so on.
for method in METHODS.values():

    rule:
        name:
            method.name
        input:
            SCHEDULE.inputs(method.name),
        output:
            "{task}/summary.json",
        log:
            "logs/{task}.log",
        wildcard_constraints:
            task=SCHEDULE.pattern(method.name),
        group:
            SCHEDULE.group
        conda:
            ENVIRONMENT
        threads: SCHEDULE.threads(method.name)
        resources:
            **SCHEDULE.resources(method.name),
        params:
            step=SCHEDULE.step(method.name),
        script:
            SCRIPT
