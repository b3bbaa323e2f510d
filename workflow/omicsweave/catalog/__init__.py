"""Every method and config key, declared once. Standard library only, so that it loads at once."""

from omicsweave.catalog import association, drivers, factors, subtypes, supervised
from omicsweave.catalog.method import Method

#: Families in the order of the report, with their headings.
FAMILIES = {
    "drivers": "Driver genes",
    "subtypes": "Subtypes",
    "factors": "Factors",
    "supervised": "Prediction",
    "association": "Association",
}

METHODS: dict[str, Method] = {
    method.name: method
    for family in (drivers, subtypes, factors, supervised, association)
    for method in family.METHODS
}
