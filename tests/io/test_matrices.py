import bz2
import csv
import gzip
import io
import tarfile
import zipfile

import numpy as np
import pandas as pd
import pytest
import rdata
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from omicsweave.errors import InputError
from omicsweave.io import cells, streams, tables
from omicsweave.io.block import read_block
from omicsweave.io.fields import split_fields
from omicsweave.io.probe_map import placed_genes
from omicsweave.io.segments import on_genes
from omicsweave.io.sheet import read_sheet

CLEAN = pd.DataFrame(
    [[1.5, -0.25, 1234.5], [0.0, np.nan, 7.0], [2.125, 3.0, 1e-05]],
    pd.Index(["TP53", "007", "a b"], name="gene"),
    ["01", "P-2", "1e3"],
)
TSV = CLEAN.to_csv(sep="\t")


def read(tmp_path, content, kind="continuous", **keys):
    path = tmp_path / "table"
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    matrix = read_block({"path": path, "kind": kind, **keys})
    return pd.DataFrame(matrix.values, matrix.features.rename("gene"), matrix.samples)


def workbook(frame, **options):
    content = io.BytesIO()
    with pd.ExcelWriter(content, engine="openpyxl") as book:
        pd.DataFrame({"Read me": []}).to_excel(book, sheet_name="cover", index=False)
        frame.to_excel(book, sheet_name="data", **options)
    return content.getvalue()


def archive(members):
    content = io.BytesIO()
    with tarfile.open(fileobj=content, mode="w:gz") as tar:
        for name, data in members.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(data)
            tar.addfile(entry, io.BytesIO(data))
    return content.getvalue()


def zipped(name, data):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as file:
        file.writestr(name, data)
    return content.getvalue()


FORMS = {
    "tsv": lambda: TSV,
    "csv with a BOM and CRLF": lambda: "\ufeff" + CLEAN.to_csv(lineterminator="\r\n"),
    "old Mac line ends": lambda: CLEAN.to_csv(lineterminator="\r"),
    "semicolons and decimal commas": lambda: CLEAN.to_csv(sep=";", decimal=","),
    "R's write.table": lambda: CLEAN.to_csv(sep=" ", index_label=False, na_rep="NA"),
    "a counter column": lambda: CLEAN.reset_index().to_csv(),
    "titles and footnotes": lambda: f"Export of 3 May\n\n{TSV}\n\nSource: core facility\n",
    "comments": lambda: "# one, two\n# three\n" + TSV.replace("007", "# four\n007"),
    "a repeated header": lambda: TSV.replace("007", TSV.partition("\n")[0] + "\n007"),
    "trailing delimiters": lambda: TSV.replace("\n", "\t\t\n"),
    "runs of spaces": lambda: CLEAN.to_csv(sep=" ", na_rep="NA").replace("5 ", "5   "),
    "quotes after a space": lambda: CLEAN.assign(note="x,y").to_csv().replace(',"', ', "'),
    "padding": lambda: TSV.replace("\t", " \t "),
    "thousands and a true minus": lambda: TSV.replace("1234", "1,234").replace("-0", "\u22120"),
    "a totals row": lambda: TSV + "Total\t1\t2\t3\n",
    "annotation columns": lambda: CLEAN.assign(Length=5, note="text").to_csv(),
    "lists in a CSV": lambda: CLEAN.assign(genes="A;B;C").to_csv(),
    "a second header": lambda: TSV.replace("TP53", "Composite Element REF\tv\tv\tv\nTP53"),
    "GCT 1.3": lambda: "#1.3\n3\t3\t0\t1\n" + TSV.replace("TP53", "age\t50\t60\t70\nTP53"),
    "long": lambda: CLEAN.melt(var_name="sample", ignore_index=False).to_csv(),
    "Excel's Unicode text": lambda: TSV.replace("\n", "\r\n").encode("utf-16"),
    "a code fence": lambda: f"```\n{TSV}```\n",
    "GEO's long preamble": lambda: "!Platform_sample_id = GSM1\n" * 6000 + TSV + "!table_end\n",
    "gzip": lambda: gzip.compress(TSV.encode()),
    "bzip2": lambda: bz2.compress(TSV.encode()),
    "bzip2 at its fastest": lambda: bz2.compress(TSV.encode(), 1),
    "zip": lambda: zipped("a/table.tsv", TSV),
    "tar": lambda: archive({"x/MANIFEST.txt": b"md5 name", "x/data.txt": TSV.encode()}),
    "xlsx, off the corner": lambda: workbook(CLEAN, startrow=2, startcol=1),
    "Parquet": lambda: CLEAN.to_parquet(),
    "Parquet without an index": lambda: CLEAN.reset_index().to_parquet(),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_reads_like_the_clean_table(tmp_path, form):
    pd.testing.assert_frame_equal(read(tmp_path, FORMS[form]()), CLEAN)


def test_a_cell_merged_down_a_column_fills_its_rows(tmp_path):
    index = pd.MultiIndex.from_tuples([("P1", "a"), ("P1", "b")], names=["patient", "sample"])
    (tmp_path / "sheet.xlsx").write_bytes(workbook(pd.DataFrame({"age": [5, 6]}, index)))
    sheet = read_sheet({"path": tmp_path / "sheet.xlsx"})
    assert (sheet.cells["patient"].tolist(), sheet.id_column) == (["P1", "P1"], "sample")


def test_ids_need_not_come_first(tmp_path):
    frame = CLEAN.rename(index={"007": "MYC"})
    text = frame.assign(gene=frame.index).to_csv(index=False)
    pd.testing.assert_frame_equal(read(tmp_path, text), frame)


def test_r_data_is_read_by_the_name_of_its_object(tmp_path):
    frame = CLEAN.set_axis(CLEAN.index.astype(object))
    rdata.write_rda(tmp_path / "x.rda", {"other": 1.0, "study": {"mrna": frame}})
    content = (tmp_path / "x.rda").read_bytes()
    pd.testing.assert_frame_equal(read(tmp_path, content, object="study$mrna"), CLEAN)
    with pytest.raises(InputError, match="Choose one with `object`"):
        read(tmp_path, content)


@pytest.mark.parametrize("threads", [1, 3])
def test_a_file_of_many_pieces_keeps_its_rows_and_line_numbers(tmp_path, monkeypatch, threads):
    monkeypatch.setattr(cells.pa, "cpu_count", lambda: threads)
    monkeypatch.setattr(cells, "PIECE", 500)
    values = np.random.default_rng(0).normal(size=(400, 3))
    frame = pd.DataFrame(values, pd.Index([f"g{i}" for i in range(400)], name="gene"), [*"abc"])
    text = frame.to_csv().replace("g200,", "\ng200,")
    pd.testing.assert_frame_equal(read(tmp_path, text), frame, check_exact=True)
    with pytest.raises(InputError, match="line 403, column 'b': 'x'"):
        read(tmp_path, text + "g400,1,x,2\n")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "holds no table"),
        ("gene\ta\tb\n", "no rows"),
        ("<!DOCTYPE html><p>Not found", "is not a table"),
        (TSV.replace("7.0", "7.0 mg"), "line 3, column '1e3': '7.0 mg'"),
        (TSV.replace("7.0", "-Inf"), "missing_values"),
        (TSV.replace("7.0", "\uff17"), "not a finite number"),
        (TSV[:-8], "line 4: 3 fields, but the header has 4"),
        (TSV + "x\t1\t2\t3\t4\n", "line 5: 5 fields"),
        ("gene\ta\tb\nx\t1,234\t2,500\ny\t3\t4\n", "'1,234' may hold a decimal mark"),
        ("a\tb\n1.5\t2.5\n3.5\t1.5\n", "holds values such as 1.5, not ids"),
        (gzip.compress(TSV.encode())[:-20], "cut short or damaged"),
        (TSV.replace("TP53", "é").encode("cp1252"), "set `encoding`"),
        (TSV.replace("007", '"007'), "line 3: a quotation mark is never closed"),
        ("#1.2\n5\t3\n" + TSV, "ends after 3 of 5 rows"),
        (b"PK\x03\x04 and no more", "cut short or damaged"),
    ],
)
def test_a_fault_is_named_with_its_place(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, content)


def test_a_long_table_of_text_reads_alike_in_blocks_and_by_rows(tmp_path, monkeypatch):
    rows = [f'p{at}, 007 ,"a,b"\n' for at in range(600)]
    rows[500] = '# note\n\np500,NA,"two\nlines"\n'
    (tmp_path / "map.csv").write_text("id,code,genes\n" + "".join(rows))
    by_rows = tables.read_frame({"path": tmp_path / "map.csv"})
    monkeypatch.setattr(cells, "PIECE", 700)
    pd.testing.assert_frame_equal(tables.read_frame({"path": tmp_path / "map.csv"}), by_rows)
    assert by_rows.loc[604].tolist() == ["p599", "007", "a,b"]


@given(
    st.lists(st.lists(st.text('ab1,;"\né', max_size=4), min_size=1, max_size=4), min_size=1),
    st.sampled_from(",;\t§"),
)
@settings(max_examples=60, deadline=None, derandomize=True)
def test_fields_are_split_as_the_csv_module_writes_them(rows, delimiter):
    assume(not any("\n" in cell and cell.count(delimiter) > 1 for row in rows for cell in row))
    assume(all(cell.count(delimiter) < 4 for row in rows for cell in row))
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, lineterminator="\n").writerows(rows)
    fields = split_fields(text.getvalue(), delimiter, "table")
    assert fields.rows() == [[cell.strip() for cell in row] for row in rows]
    assert fields.lines[-1] == text.getvalue().count("\n")


def test_a_no_break_space_is_a_space(tmp_path):
    found = read(tmp_path, "id\ta\tb\nhip\N{NO-BREAK SPACE}acid\t1\t2\nurea\t3\t4\n".encode())
    assert list(found.index) == ["hip acid", "urea"]


def test_a_second_decimal_mark_is_named(tmp_path):
    with pytest.raises(InputError, match=r"line 3, column 'b': '3.74' is not .* decimal mark ','"):
        read(tmp_path, "id;a;b\nx;9,71;0,83\ny;2,5;3.74\n")


def test_adjacent_columns_are_taken_like_scattered_ones():
    rows = [[f"{row}.{column}" for column in range(70 + row)] for row in range(3)]
    fields = split_fields("\n".join(map(",".join, rows)), ",", "table")
    for columns in (range(2, 65), range(0, 70, 3)):
        assert fields.take(list(columns)).to_pylist() == [r[at] for r in rows for at in columns]


def test_options_settle_what_the_file_leaves_open(tmp_path):
    text = "gene\ta\tb\né\t1,234\t-999,0\ny\t3\t4\n".encode("utf-16")
    found = read(tmp_path, text, decimal=",", encoding="utf-16", missing_values=[-999])
    np.testing.assert_array_equal(found.loc["é"], [1.234, np.nan])


def test_counts_are_never_divided_by_a_thousand(tmp_path):
    assert read(tmp_path, "gene\ta\tb\nx\t1,234\t5\n", "counts").loc["x", "a"] == 1234
    with pytest.raises(InputError, match="thousands"):
        read(tmp_path, "gene\ta\tb\nx\t1.234\t5\n", "counts")


def test_per_sample_files_are_joined_by_id(tmp_path):
    files = {
        "GSM1_T3.txt.gz": gzip.compress(b"cg1\t0.1\t0.0\ncg2\t0.2\t0.0\n"),
        "GSM2_N3.txt": b"probe\tp\tbeta\ncg3\t0\t0.9\ncg1\t0\t0.7\n",
        "notes.txt": b"no table",
    }
    found = read(tmp_path, archive(files), "methylation", sample_pattern=r"_([NT]\d+)\.")
    expected = {"T3": {"cg1": 0.1, "cg2": 0.2}, "N3": {"cg1": 0.7, "cg3": 0.9}}
    assert {name: column.dropna().to_dict() for name, column in found.items()} == expected


def test_files_of_one_name_go_by_their_folders(tmp_path):
    for name, reads in (("A", 5), ("B", 8)):
        (tmp_path / name).mkdir()
        (tmp_path / name / "quant.sf").write_text(
            f"Name\tLength\tTPM\tNumReads\nx\t9\t1\t{reads}\n"
        )
    matrix = read_block({"path": tmp_path, "kind": "counts"})
    assert dict(zip(matrix.samples, matrix.values[0], strict=True)) == {"A": 5, "B": 8}


def test_a_maf_counts_passed_changes_to_the_protein(tmp_path):
    maf = (
        "#sequenced_samples: A B C D\n"
        "Hugo_Symbol\tVariant_Classification\tTumor_Sample_Barcode\tFILTER\n"
        "TP53\tMissense_Mutation\tA\tPASS\nTP53\tSplice_Site\tA\tPASS\nTP53\tSilent\tB\tPASS\n"
        "KRAS\tNonsense_Mutation\tB\tPASS\nKRAS\tMissense_Mutation\tC\tgermline\n"
    )
    assert read(tmp_path, maf, "mutation").to_numpy().tolist() == [[0, 1, 0, 0], [1, 0, 0, 0]]
    assert read(tmp_path, maf, "mutation", variant_classes=["silent"]).loc["TP53", "B"] == 1
    with pytest.raises(InputError, match="kind: mutation"):
        read(tmp_path, maf)


def test_segments_give_each_gene_their_weighted_mean(tmp_path):
    genes = tmp_path / "genes.tsv"
    genes.write_text("gene\tchrom\tstart\tend\nA\tchr1\t1\t100\nB\tchr2\t1\t100\n")
    seg = "ID\tchrom\tloc.start\tloc.end\tseg.mean\ns\t1\t1\t25\t1\ns\t1\t26\t900\t-1\n"
    (tmp_path / "a.seg").write_text(seg)
    matrix = read_block({"path": tmp_path / "a.seg", "kind": "copy_number"})
    matrix = on_genes(matrix, placed_genes({"gene_positions": {"path": genes}}))
    assert (list(matrix.features), matrix.values.tolist()) == (["A"], [[-0.5]])


@pytest.mark.parametrize("pack", [gzip.compress, bz2.compress, lambda data: zipped("a.tsv", data)])
def test_a_decompression_bomb_is_refused(tmp_path, monkeypatch, pack):
    monkeypatch.setattr(streams, "UNCHECKED_BYTES", 2**19)
    with pytest.raises(InputError, match="decompression bomb"):
        read(tmp_path, pack(b"gene\ta\tb\n" + b"x\t0\t0\n" * 500_000))


def test_a_table_beyond_the_limit_is_refused_from_its_start(tmp_path, monkeypatch):
    monkeypatch.setattr(streams, "MAX_CELLS", 400_000)
    monkeypatch.setattr(cells, "PIECE", 300_000)
    rows = "".join(f"g{at}\t1\t2\n" for at in range(500_000))
    with pytest.raises(InputError, match="The limit is 400,000"):
        read(tmp_path, f"gene\ta\tb\n{rows[:1_500_000]}\nspoilt\tx\ty\n{rows}")
    monkeypatch.setattr(streams, "MAX_LINE_BYTES", 2**19)
    with pytest.raises(InputError, match="has a line of over"):
        read(tmp_path, "x" * 2**21)
