"""The kinds of block, and the groups of kinds that methods ask for."""

KINDS = {
    "counts": "read counts; normalised to TMM log-CPM",
    "expression": "expression on a log scale",
    "methylation": "beta values, 0 to 1",
    "copy_number": "copy-number log ratios",
    "copy_number_calls": "copy-number calls, -2 to 2",
    "mutation": "0 or 1",
    "genotype": "allele dosage, 0 to 2",
    "intensity": "raw intensities, where 0 is missing; logged and median-scaled",
    "categorical": "unordered levels",
    "allele_counts": "reference and alternate read counts",
    "continuous": "numbers, used as given",
}

EXPRESSION = ("counts", "expression")
COPY_NUMBER = ("copy_number", "copy_number_calls")
DISCRETE = ("copy_number_calls", "mutation", "genotype", "categorical")
#: Inherited variation: it describes ancestry, so it stays out of models of the tumour.
GERMLINE = ("genotype", "allele_counts")
MOLECULAR = tuple(kind for kind in KINDS if kind not in GERMLINE)
