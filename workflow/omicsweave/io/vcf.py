"""Allele dosages from VCF and BCF files, and positions from the ids of variants."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from omicsweave.errors import InputError
from omicsweave.io.genes import plain_chromosomes
from omicsweave.io.matrix import Matrix
from omicsweave.io.reading import Reading

SUFFIXES = (".vcf", ".vcf.gz", ".vcf.bgz", ".bcf")
#: How htslib marks an uncalled allele, and the padding after a haploid call.
NO_CALL, PADDING = -1, -2
#: What shows a build in the header: the length of chromosome 1, or the name of the reference.
BUILDS = {
    "GRCh37": r"(?im)length=249250621\b|^##(reference|contig).*(grch37|hg19|b37|hs37|g1k_v37)",
    "GRCh38": r"(?im)length=248956422\b|^##(reference|contig).*(grch38|hg38|assembly38)",
}


def read_vcf(path: Path) -> Matrix:
    """Read the dosage of each alternate allele: ``DS`` where a record has it, or else ``GT``.

    Records that failed a filter are left out. A record with several alternate alleles gives one
    variant for each, and a haploid call counts as homozygous. A variant without an id of its own
    is ``1:12345:A:G``.
    """
    from cyvcf2 import VCF

    rows, records, failed = [], [], 0
    try:
        reader = VCF(str(path))
        samples = reader.samples
        for record in reader if len(samples) else ():
            if record.FILTER is not None:
                failed += 1
                continue
            for allele, dosage in zip(record.ALT, _dosages(record), strict=False):
                rows.append(dosage)
                records.append((record.ID, record.CHROM, record.POS, record.REF, allele))
    except Exception as error:  # cyvcf2 raises the bare class.
        place = f" after {records[-1][1]}:{records[-1][2]}" if records else ""
        raise InputError(
            f"{path} cannot be read as a VCF{place} ({error}). Check it with `bcftools view`."
        ) from None
    if not rows:
        raise InputError(
            f"{path} has {len(samples)} samples and no genotyped variant that passed its filters "
            f"({failed} failed). Give a VCF with a GT or DS field for each sample."
        )
    table = pd.DataFrame(records, columns=["id", "chromosome", "start", "reference", "alternate"])
    table["chromosome"] = plain_chromosomes(table["chromosome"])
    ids = table.pop("id").astype("str")
    ids = ids.mask(ids.isna() | ids.duplicated(keep=False), variant_ids(table))
    table["start"] = table["end"] = table["start"].astype(float)
    reading = Reading("VCF", "'ID', or the position and alleles", "'DS', or else 'GT'")
    reading.rows, reading.unused_rows["that failed their FILTER"] = len(rows) + failed, failed
    matrix = Matrix(str(path), np.array(rows), ids, samples, table, layout="VCF", reading=reading)
    builds = (build for build, sign in BUILDS.items() if re.search(sign, reader.raw_header))
    matrix.build = next(builds, None)
    return matrix


def _dosages(record: Any) -> Iterator[np.ndarray]:
    if "DS" in record.FORMAT:
        # Stored as 32-bit numbers, which would turn 0.1 into 0.10000000149.
        yield from np.round(record.format("DS").T.astype(float), 6)
    elif "GT" in record.FORMAT:
        calls = record.genotype.array()[:, :-1]
        ploidy = np.where((calls == NO_CALL).any(axis=1), np.nan, (calls != PADDING).sum(axis=1))
        for allele in range(1, len(record.ALT) + 1):
            yield 2 * (calls == allele).sum(axis=1) / ploidy


def variant_ids(variants: pd.DataFrame) -> pd.Series:
    """Name variants ``chromosome:start:reference:alternate``."""
    parts = variants[["start", "reference", "alternate"]].astype("str")
    return variants["chromosome"].astype("str").str.cat(parts, sep=":", na_rep=".")


def positions_from_ids(ids: pd.Index) -> pd.DataFrame:
    """Read ``chromosome``, ``start`` and ``end`` from ids like ``chr1:12345`` or ``1_12345_A_G``.

    They are missing for any other id.
    """
    pattern = r"(?i)^((?:chr)?(?:\d{1,2}|X|Y|MT?))[:_-](\d+)(?:[:_-].*)?$"
    parts = ids.to_series().astype("str").str.extract(pattern)
    start = parts[1].astype(float)
    return pd.DataFrame({"chromosome": plain_chromosomes(parts[0]), "start": start, "end": start})
