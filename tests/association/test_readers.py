import gzip

import numpy as np
import pandas as pd
import pytest

from omicsweave.errors import InputError
from omicsweave.io.allele_counts import read_allele_counts
from omicsweave.io.vcf import positions_from_ids, read_vcf

META = """##fileformat=VCFv4.2
##contig=<ID=chr1>
##FILTER=<ID=low,Description="Low quality">
##FORMAT=<ID=GT,Number=1,Type=String,Description="Genotype">
##FORMAT=<ID=DS,Number=A,Type=Float,Description="Dosage">
"""
RECORDS = """#CHROM POS ID REF ALT QUAL FILTER INFO FORMAT a b c
chr1 5 rs1 A G . PASS . GT 0/1 ./. 1|1
chr1 6 rs2 A G,T . . . GT 0/2 1/2 1
chr1 7 . A G . . . GT:DS 0/1:0.9 0/0:. 1/1:1.8
chr1 8 rs4 A G . low . GT 0/1 0/1 0/1
""".replace(" ", "\t")
HEADER = "contig position variantID refAllele altAllele refCount altCount totalCount\n"


def test_a_vcf_gives_a_dosage_for_each_alternate_allele(tmp_path):
    path = tmp_path / "calls.vcf.gz"
    path.write_bytes(gzip.compress((META + RECORDS).encode()))
    matrix = read_vcf(path)
    assert matrix.reading.account()["rows"] == "5 rows: 4 used; 1 that failed their FILTER"
    expected = {
        "rs1": [1, np.nan, 2],
        "1:6:A:G": [0, 1, 2],
        "1:6:A:T": [1, 1, 0],
        "1:7:A:G": [0.9, np.nan, 1.8],
    }
    assert (list(matrix.samples), list(matrix.features)) == (list("abc"), list(expected))
    np.testing.assert_array_equal(matrix.values, list(expected.values()))
    assert matrix.annotation.loc[0, ["chromosome", "start"]].tolist() == ["1", 5]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("variant\ta\nrs1\t1\n", "cannot be read as a VCF"),
        (META + RECORDS + "chr1\t9\trs5\tA\tG\t.\t.\t.\tGT\t0/1\n", "after chr1:7"),
        (META + RECORDS.splitlines()[0] + "\n", "no genotyped variant"),
    ],
)
def test_a_bad_vcf_is_explained(tmp_path, text, message):
    (tmp_path / "calls.vcf").write_text(text)
    with pytest.raises(InputError, match=message):
        read_vcf(tmp_path / "calls.vcf")


def test_ids_give_positions():
    places = positions_from_ids(pd.Index(["chr1:5:A:G", "X_7_A_G_b38", "rs12"]))
    assert places.dropna().to_numpy().tolist() == [["1", 5, 5], ["X", 7, 7]]


def test_a_folder_of_tables_is_joined_whatever_the_chromosomes_are_called(tmp_path):
    (tmp_path / "P1.tsv").write_text(
        (HEADER + "chr1 5 . A G 7 3 10\nchr2 9 . C T 0 0 0\n").replace(" ", "\t")
    )
    (tmp_path / "P2.ase.csv").write_text((HEADER + "1 5 rs1 A G 4 6 10\n").replace(" ", ","))
    matrix = read_allele_counts({"path": tmp_path})
    assert (list(matrix.features), list(matrix.samples)) == (["1:5:A:G", "2:9:C:T"], ["P1", "P2"])
    np.testing.assert_array_equal(matrix.layers["reference"], [[7, 4], [0, np.nan]])
    np.testing.assert_array_equal(matrix.layers["alternate"], [[3, 6], [0, np.nan]])
    assert matrix.annotation["start"].tolist() == [5, 9]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (HEADER + "1 5 . A G 7 3 10\n1 6 . A G -1 3 2\n", "line 3: refCount is '-1'"),
        (HEADER + "1 5 . A G 7 3 10\nchr1 5 . A G 1 3 4\n", "'P1' has site 1:5:A:G twice"),
        (HEADER.replace("altCount", "alt") + "1 5 . A G 7 3 10\n", "lacks the columns 'altCount'"),
    ],
)
def test_bad_allele_counts_are_explained(tmp_path, text, message):
    (tmp_path / "P1.tsv").write_text(text.replace(" ", "\t"))
    with pytest.raises(InputError, match=message):
        read_allele_counts({"path": tmp_path})
