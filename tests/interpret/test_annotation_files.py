"""Gene sets, cancer-gene lists and miRNA targets, as their sources and users write them."""

import zipfile

import pytest

from omicsweave import ROOT
from omicsweave.catalog.validate import validate
from omicsweave.config.annotation import ONTOLOGIES
from omicsweave.config.study import Config
from omicsweave.errors import InputError
from omicsweave.io.annotation import (
    check_annotation,
    read_cancer_genes,
    read_mirna_targets,
    targets_of,
)
from omicsweave.io.gene_sets import load_gene_sets, read_gmt, shipped_sets
from tests.support import material


@pytest.fixture
def saved(tmp_path):
    def save(text, name="file.txt"):
        (tmp_path / name).write_bytes(text.encode())
        return {"path": str(tmp_path / name)}

    return save


@pytest.mark.parametrize("part", ONTOLOGIES)
def test_the_shipped_index_equals_its_gmt(part):
    """After replacing a GMT file, store it again with `write_index`."""
    index, parsed = shipped_sets(f"go_{part}"), read_gmt(ROOT / "resources" / f"go_{part}.gmt.gz")
    assert index.terms.equals(parsed.terms)
    assert index.genes.equals(parsed.genes)
    assert (index.members != parsed.members).nnz == 0


@pytest.mark.parametrize(
    "text",
    [
        "one\t\tTP53\tEGFR\t\ntwo\t\tMYC\t\n",
        "\ufeffone\tna\tTP53\tEGFR\tTP53\r\n\r\ntwo\tna\tMYC\t\t\r\n",
        "one\thttps://example.org/1\tTP53 \tEGFR\ntwo\thttps://example.org/2\tMYC",
        "one\tfirst set\tTP53,1.0\tEGFR,0.5\ntwo\tsecond set\tMYC,1.0\n",
        "one\t\t7157\tERBB1\ntwo\t\tENSG00000136997\n",
    ],
)
def test_gmt_dialects_give_the_same_sets(saved, text):
    annotation = validate(Config, {"gene_sets": {"own": saved(text)}, "enrichment": {"go": []}})
    collections = load_gene_sets(annotation)
    assert list(collections) == ["own"]
    assert collections["own"].as_mapping() == {"one": ["EGFR", "TP53"], "two": ["MYC"]}


def test_the_sets_of_another_species_keep_their_symbols(saved):
    annotation = validate(Config, {"gene_sets": {"own": saved("one\tna\tTrp53\tEgfr\n")}})
    assert load_gene_sets(annotation)["own"].as_mapping() == {"one": ["Egfr", "Trp53"]}


def test_a_zipped_gmt_keeps_sets_that_share_a_name(tmp_path):
    with zipfile.ZipFile(tmp_path / "sets.gmt.zip", "w") as archive:
        archive.writestr("sets.gmt", "repair\tR-HSA-1\tATM\nrepair\tR-HSA-2\tATR\n")
    assert read_gmt(tmp_path / "sets.gmt.zip").as_mapping() == {
        "R-HSA-1": ["ATM"],
        "R-HSA-2": ["ATR"],
    }


@pytest.mark.parametrize(
    ("key", "text", "message"),
    [
        ("gene_sets", "one,na,TP53\n", "separated by tabs"),
        ("gene_sets", "one\tna\t1007_s_at\t1053_at\n", "names no known gene"),
        ("cancer_genes", "Trp53\nEgfr\n", "no column of human genes"),
        ("cancer_genes", "symbol\tcitations\nTP53\t1\n", "min_citations"),
        ("mirna_targets", "first\tgene\nx\tTP53\n", "mirna_column"),
    ],
)
def test_unusable_files_are_refused_with_the_cause(saved, key, text, message):
    config = {key: {"own": saved(text)} if key == "gene_sets" else saved(text)}
    with pytest.raises(InputError, match=message):
        check_annotation(validate(Config, config))


@pytest.mark.parametrize(
    "text",
    [
        "TP53\nEGFR\nTP53\n",
        "my genes\r\nTP53\r\n\r\nERBB1\r\n",
        "7157\n1956\n",
        '"","x"\n"1","TP53"\n"2","EGFR"\n',
        "Rank,Hugo Symbol,Role\n1,TP53,TSG\n2,EGFR,oncogene\n",
        "role\tgene_normalized\tcitation_count\na\tTP53\t9\na\tEGFR\t3\nb\tEGFR\t2\na\tMYC\t4\n",
    ],
)
def test_cancer_gene_lists(saved, text):
    assert read_cancer_genes(saved(text)).tolist() == ["EGFR", "TP53"]


def test_cancermine_needs_five_citations():
    assert len(read_cancer_genes({"path": material("data/gene_sets/cancermine.tsv.gz")})) == 1083


def test_mirtarbase_keeps_human_functional_targets_and_the_right_arm(saved):
    spec = saved(
        "miRTarBase ID,miRNA,Target Gene,Species (Target Gene),Support Type\n"
        "1,hsa-miR-21-5p,PTEN,hsa,Functional MTI\n"
        "2,hsa-miR-21-3p,MYC,hsa,Functional MTI (Weak)\n"
        "3,hsa-miR-21-5p,EGFR,hsa,Non-Functional MTI\n"
        "4,mmu-miR-21-5p,Pdcd4,mmu,Functional MTI\n"
        "5,hsa-miR-16-5p,BCL2,hsa,Functional MTI\n"
    )
    names = ["hsa.miR.21.5p", "hsa-mir-21", "hsa-mir-16-1", "hsa-miR-16-3p", "hsa-miR-210"]
    found = targets_of(read_mirna_targets({"mirna_targets": spec}), names)
    assert {name: genes.tolist() for name, genes in found.items()} == {
        "hsa.miR.21.5p": ["PTEN"],
        "hsa-mir-21": ["MYC", "PTEN"],
        "hsa-mir-16-1": ["BCL2"],
    }


def test_targetscan_families_reach_members_and_accessions(saved):
    targets = saved(
        "Gene Symbol\tmiRNA family\tSpecies ID\tRepresentative miRNA\n"
        "PTEN\tAGCUUAU\t9606\thsa-miR-21-5p\nMYC\tAGCUUAU\t10090\tmmu-miR-21a-5p\n"
    )
    families = saved(
        "miR family\tSeed+m8\tSpecies ID\tMiRBase ID\tMiRBase Accession\n"
        "miR-21-5p/590-5p\tAGCUUAU\t9606\thsa-miR-21-5p\tMIMAT0000076\n"
        "miR-21-5p/590-5p\tAGCUUAU\t9606\thsa-miR-590-5p\tMIMAT0003258\n",
        "families.txt",
    )
    table = read_mirna_targets({"mirna_targets": targets, "mirna_families": families})
    names = ["MIMAT0000076", "MIMAT0003258", "hsa-miR-590-5p"]
    assert {k: v.tolist() for k, v in targets_of(table, names).items()} == {
        n: ["PTEN"] for n in names
    }


def test_a_headerless_pair_list_keeps_its_first_row(saved):
    table = read_mirna_targets({"mirna_targets": saved("miR-21\tPTEN\nlet-7a\tKRAS\n")})
    assert table.to_numpy().tolist() == [["miR-21", "PTEN"], ["let-7a", "KRAS"]]
