"""The workbook, the figures and the packed data, outside the page."""

import json
from itertools import combinations
from xml.etree import ElementTree

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.image import imread
from pypdf import PdfReader

from omicsweave.report.figures.bars import bar_chart
from omicsweave.report.figures.heatmap import matrix_heatmap
from omicsweave.report.figures.overlap import upset, venn
from omicsweave.report.figures.scatter import name_points, sample_scatter
from omicsweave.report.packing import json_array, json_rows, largest_share
from omicsweave.report.paper import Panel, arrange, compose
from omicsweave.report.privacy import Identifiers, without_paths
from omicsweave.report.section import SECTION, Section
from omicsweave.report.workbook import Sheet, write_workbook

NAMES = ["<b>&amp;", "=1+1", " a; b", "$x^$", "+cmd|x", "http://x.invalid", "bell\x07_x0041_"]
TABLE = pd.DataFrame({"a": [1.0, 2.0], "b": [2.0, 0.5]})
LISTS = {"one": ["A", "B"], "two": ["B", "C"]}


def test_the_workbook_keeps_text_numbers_and_gaps_and_cuts_no_word(tmp_path):
    table = pd.DataFrame({"=name": NAMES, "value": [1.5, np.nan, np.inf, 0, 1, 2, 5e-300]})
    table = table.assign(
        n=range(7), p=[np.nan, *np.linspace(0.1, 1, 6)], flag=[True, None, *[False] * 5]
    )
    names = ["subtype_consensus ranked_enrichment", "mofa a/b", "run " + "c" * 40]
    write_workbook(tmp_path / "book.xlsx", [Sheet(name, "=title", table, 7, "x") for name in names])
    book = openpyxl.load_workbook(tmp_path / "book.xlsx")
    assert book.sheetnames == ["Contents", "S1 ranked_enrichment", "S2 mofa a_b", "S3"]
    assert {cell.data_type for cell in book.worksheets[1]["A"]} == {"s"}
    assert [cell.value for cell in book.worksheets[1][3]] == ["=1+1", None, 1, 0.1, None]
    read = pd.read_excel(tmp_path / "book.xlsx", 1, engine="calamine")
    pd.testing.assert_frame_equal(read.iloc[:, :4], table.iloc[:, :4])


@settings(max_examples=60, deadline=None)
@given(st.lists(st.floats(-1e300, 1e300) | st.just(np.nan), min_size=1), st.text())
def test_packed_rows_keep_six_digits(numbers, text):
    rows = json.loads(json_array(json_rows(pd.DataFrame({"x": numbers, "text": text}))))
    assert {row[1] for row in rows} == {text}
    read = np.array([row[0] for row in rows], dtype=float)
    np.testing.assert_allclose(read, numbers, rtol=5.1e-6, atol=1e-300)


def test_a_budget_cuts_only_the_largest():
    assert largest_share([10, 500, 20, 900], 430) == 200
    assert largest_share([10, 20], 30) == np.inf


@pytest.mark.parametrize(
    ("text", "cleaned"),
    [
        ("Read /data/lab 2/rna.tsv and x/y.", "Read rna.tsv and x/y."),
        ("In '/mnt/é/a.maf': 3 / 4 of 5 mg/dl", "In 'a.maf': 3 / 4 of 5 mg/dl"),
        ("https://doi.org/10.1/x and ../a/b.tsv", "https://doi.org/10.1/x and ../a/b.tsv"),
    ],
)
def test_only_absolute_paths_are_cut(text, cleaned):
    assert without_paths(text) == cleaned


def test_ids_are_found_in_barcodes_lists_and_as_numbers():
    ids = Identifiers(["TCGA-AB-1", "my sample", "17"])
    said = "'TCGA-AB-1-01A', my sample, TCGA-AB-12 and 17 of 0.17."
    assert ids.hidden(said) == "'[sample]', [sample], TCGA-AB-12 and 17 of 0.17."
    assert ids.hidden(said, numbers=True).endswith("and [sample] of 0.17.")
    assert ids.in_table(["first"], ["x, TCGA-AB-1"])
    assert ids.in_table(["my sample"], [])
    assert not ids.in_table(["samples"], [17, "C1"])


@pytest.mark.parametrize(
    "draw",
    [
        lambda ax: bar_chart(TABLE, "x", ax=ax),
        lambda ax: matrix_heatmap(TABLE, "x", ax=ax),
        lambda ax: sample_scatter(TABLE, TABLE, ax=ax),
        lambda ax: venn(LISTS, ax=ax),
        lambda ax: upset(LISTS, ax=ax),
    ],
)
def test_a_shared_figure_keeps_to_the_place_of_its_ax(draw):
    figure = Figure()
    left, right = figure.subplots(1, 2)
    assert draw(right) is figure
    drawn = [axes for axes in figure.axes if axes is not left]
    assert any(axes.has_data() for axes in drawn)
    assert not left.has_data()
    assert min(axes.get_position().x0 for axes in drawn) > left.get_position().x1


def test_names_of_points_never_collide():
    x, y = np.random.default_rng(0).normal(size=(2, 60))
    axes = Figure(figsize=(4, 3)).subplots()
    axes.scatter(x, y)
    axes.autoscale_view()
    name_points(axes, x, y, [f"GENE{i}" for i in range(60)])
    placed = axes.artists[0].layout(FigureCanvasAgg(axes.figure).get_renderer())
    assert placed[0][0] == "GENE0"
    assert len(placed) > 25
    assert not any(a[2].overlaps(b[2]) for a, b in combinations(placed, 2))


def test_panels_join_into_a_lettered_vector_figure_of_journal_width(tmp_path):
    section = Section(tmp_path, ["pdf", "png"])
    long_name = "a name of forty characters, with $x^$ too"
    for name in "abc":
        bars = bar_chart(pd.Series({long_name: 1}), f"axis {name}")
        section.figure(name, bars, "", "", TABLE, paper="cohort")
    panels = [Panel(tmp_path / "figures" / i["name"], *i["inches"]) for i in section.items]
    assert 3 < len(arrange(panels * 20)) < 20
    compose(arrange(panels), tmp_path, "whole", section.formats)

    svg = ElementTree.parse(tmp_path / "whole.svg").getroot()
    ids = [element.get("id") for element in svg.iter() if element.get("id")]
    assert len(ids) == len(set(ids))
    assert {"a", "b", "c", "axis c", long_name} <= set(svg.itertext())
    [page] = PdfReader(tmp_path / "whole.pdf").pages
    assert page.mediabox.width * 25.4 / 72 == pytest.approx(183, abs=0.5)
    assert "axis c" in page.extract_text()
    assert not page.images
    pixels = imread(tmp_path / "whole.png")[..., 0]
    down, across = (size // 2 for size in pixels.shape)
    inked = [
        (pixels[r, c] < 0.5).mean() > 0.02
        for r in np.s_[:down, down:]
        for c in np.s_[:across, across:]
    ]
    assert inked == [True, True, True, False]


def test_a_supporting_run_draws_nothing_but_keeps_its_live_plots(tmp_path):
    section = Section(tmp_path, drawn=False)
    section.finding("Found.")
    section.figure("still", pytest.fail, "", "", TABLE)
    section.figure("live", pytest.fail, "", "", TABLE.assign(gene="A"), live=("a", "b"))
    section.save(tmp_path / SECTION)
    assert [path.name for path in (tmp_path / "figures").iterdir()] == ["live.tsv"]
    assert json.loads((tmp_path / SECTION).read_text())["findings"][0]["evidence"] == "figure-live"
