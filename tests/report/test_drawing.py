"""Our layout and SVG writer against Matplotlib's own."""

from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path

from omicsweave.report import style
from omicsweave.report.figures.bars import bar_chart
from omicsweave.report.figures.heatmap import matrix_heatmap
from omicsweave.report.figures.lines import line_chart
from omicsweave.report.figures.overlap import upset, venn
from omicsweave.report.figures.scatter import sample_scatter
from omicsweave.report.layout import Ticks
from omicsweave.report.svg import to_svg

NAMES = ["a rather long name of a run", "WWWWWWWW", "é"]
TABLE = pd.DataFrame([[1.0, 2, 3e4], [2, 0.5, 1], [0, 1, 2]], NAMES, NAMES)
LISTS = {name: ["A", name] for name in NAMES}


@pytest.mark.parametrize(
    "draw",
    [
        lambda: bar_chart(TABLE, "x"),
        lambda: matrix_heatmap(TABLE, "scale"),
        lambda: sample_scatter(TABLE, TABLE.assign(run=NAMES)),
        lambda: venn(LISTS),
        lambda: upset(LISTS),
    ],
)
def test_every_label_is_on_the_figure_and_no_panel_covers_another(draw):
    figure = draw()
    to_svg(figure)
    figure.set_dpi(300)
    renderer = FigureCanvasAgg(figure).get_renderer()
    boxes = [axes.get_tightbbox(renderer) for axes in figure.axes]
    for box in boxes:
        assert figure.bbox.contains(*box.min)
        assert figure.bbox.contains(*box.max)
        assert box.count_overlaps(boxes) == 1


@pytest.mark.parametrize("inks", [["#0072b2"], ["#0072b2", "#e69f00"] * 2])
def test_dots_keep_their_place_size_and_colour(inks):
    figure, axes = style.new_figure()
    axes.scatter([0, 1, np.nan, 5], [0, 2, 1, 1], c=inks, s=16, alpha=0.5, linewidths=0)
    axes.set_xlim(-1, 2)
    dots = ElementTree.fromstring(to_svg(figure)).findall(".//{*}circle")
    places = axes.transData.transform([[0, 0], [1, 2]]) * (1, -1) + (0, figure.bbox.height)
    drawn = [[float(dot.get(name)) for name in ("cx", "cy")] for dot in dots]
    np.testing.assert_allclose(drawn, places, atol=0.01)
    assert [dot.get("fill") for dot in dots] == (inks * 2)[:2]
    assert {(dot.get("r"), dot.get("fill-opacity")) for dot in dots} == {("2.00", "0.5")}


def test_lines_are_grouped_coloured_and_keyed_by_the_levels_that_occur():
    table = pd.DataFrame({"k": [2, 2, 3, 3], "x": [2, 1, 1, 2], "y": [4, 3, 2, 1]})
    table["chosen"] = table["y"] == 1
    inks = {2: style.RED, 3: style.SKY, 4: style.GREY}
    (axes,) = line_chart(table, {"x": "Penalty", "y": "BIC"}, "k", colours=inks).axes
    first, second, ring = axes.lines
    assert first.get_xydata().tolist() == [[1, 3], [2, 4]]
    assert (second.get_color(), ring.get_xydata().tolist()) == (style.SKY, [[2, 1]])
    assert [text.get_text().strip() for text in axes.get_legend().texts] == ["2", "3"]


def test_facets_are_labelled_at_their_outer_edges_and_keyed_at_the_top_right():
    _, panels = style.facets(pd.DataFrame({"block": list("dcbaa")}), "block", ("x", "y"))
    style.add_key(panels, {"one": style.RED})
    assert [len(rows) for rows in panels.values()] == [1, 1, 1, 2]
    words = [axes.get_title("left") + axes.get_xlabel() + axes.get_ylabel() for axes in panels]
    assert words == ["dy", "cx", "bx", "axy"]
    assert [axes.get_legend() is not None for axes in panels] == [False, False, True, False]


@pytest.mark.parametrize(
    "draw",
    [
        lambda: bar_chart(TABLE, "x"),
        lambda: matrix_heatmap(TABLE, "scale"),
        lambda: line_chart(TABLE, {NAMES[0]: "x", NAMES[2]: "y"}),
        lambda: upset(LISTS),
    ],
)
def test_one_moving_tick_draws_what_the_axis_would(draw):
    figure = draw()
    to_svg(figure)
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    ours = np.array(canvas.buffer_rgba())
    stand_ins = figure.findobj(Ticks)
    assert stand_ins
    for ticks in stand_ins:
        ticks.axis.set_visible(True)
        ticks.remove()
    canvas.draw()
    np.testing.assert_allclose(canvas.buffer_rgba(), ours, atol=2)


def test_figures_of_one_shape_share_nothing():
    first, axes = style.new_figure(2, size=(3, 4), height_ratios=(3, 1))
    axes[0].plot([1, 2])
    second, others = style.new_figure(2)
    assert not others[0].lines
    assert others[0].get_gridspec().get_height_ratios() == [1, 1]
    assert (first.get_figwidth(), second.get_figwidth()) == (3, 6.5)


@pytest.mark.parametrize("name", ["Hallmark reactive oxygen species pathway", "r y v w " * 6 + "T"])
def test_a_long_name_has_the_room_that_its_font_needs(name):
    svg = ElementTree.fromstring(to_svg(bar_chart(pd.Series({name: 1.0}), "x")))
    (label,) = (text for text in svg.findall(".//{*}text") if text.text == name)
    width, *_ = text_to_path.get_text_width_height_descent(name, FontProperties(size=8.5), False)
    assert 2 < float(label.get("x")) - width < 8
