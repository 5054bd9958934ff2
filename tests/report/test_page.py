import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from gridsieve.grid.loading import load_case
from gridsieve.report import figures
from gridsieve.report.page import (
    Code,
    Details,
    Fact,
    Facts,
    Figure,
    Row,
    Section,
    Table,
    Text,
    render_page,
    write_page,
)
from tests.browser import open_page

NAME = "</script><b>A&amp;B</b> %{x}"


def every_figure():
    case = load_case("ieee39")
    case = replace(case, buses=replace(case.buses, name=(NAME,) * 39))
    x = np.linspace(-1, 1, 9)
    return [
        figures.network_figure(case, [[1, 2, 3]], NAME, {16: NAME}, {0: NAME}, [15]),
        figures.region_figure(x, x, x > 0, NAME, "y", (x, x, x + x[:, None])),
        figures.curves_figure(x, pd.DataFrame({NAME: x}), "y", shaded=(0, 0.1)),
        figures.line_figure(x, {NAME: x, "b": -x}, "x", "y"),
        figures.histogram_figure({"a": x}, "x", {NAME: 0}),
        figures.heatmap_figure(pd.DataFrame(np.eye(2), [NAME, "b"], ["a", "b"]), "x", "y", "z"),
    ]


@pytest.fixture(scope="class")
def page(tmp_path_factory):
    network, *charts = (Figure(figure, NAME) for figure in every_figure())
    table = Table(pd.DataFrame({NAME: [NAME] * 50} | {f"P_{bus}": 1.5 for bus in range(20)}), NAME)
    sections = [
        Section(NAME, [Text(NAME), Facts([Fact(NAME, NAME, NAME, "good")]), table, Code(NAME), network]),
        Section("Short", [Table(pd.DataFrame({"a": ["wraps " * 60] * 12}))]),
        Section("Charts", [Row(charts[:-1]), Details(NAME, charts[-1:])]),
    ]
    path = tmp_path_factory.mktemp("page") / "report.html"
    write_page(path, NAME, NAME, sections)
    with open_page(path) as opened:
        yield opened


class TestInABrowser:
    def test_users_text_stays_text(self, page):
        assert page.title() == NAME
        assert page.locator("b").count() == 0
        for selector in ("h1", "h2", "nav a", "main p", "dt", "dd", "th", "td", "code", "summary"):
            assert page.locator(selector).first.text_content() == NAME
        texts = [plot.locator("text").all_text_contents() for plot in page.locator(".plot").all()]
        assert [any(NAME in text for text in each) for each in texts] == [True] * 6

    def test_users_text_stays_text_on_hovering(self, page):
        for index, point in (
            (0, "{curveNumber: 4, pointNumber: 0}"),
            (1, "{curveNumber: 0, pointNumber: 0}"),
        ):
            plot = page.locator(".plot").nth(index)
            plot.evaluate(f"plot => Plotly.Fx.hover(plot, [{point}])")
            assert NAME in plot.locator(".hovertext").text_content()

    def test_a_short_table_hides_no_row(self, page):
        assert page.locator(".scroll").last.evaluate("box => box.scrollHeight <= box.clientHeight")

    def test_the_boundary_is_drawn(self, page):
        assert page.locator(".contourlevel path").first.evaluate("path => path.getTotalLength()") > 100

    def test_everything_fits_a_phone(self, page):
        page.set_viewport_size({"width": 375, "height": 700})
        page.locator("summary").click()
        page.wait_for_function(
            "() => [...document.querySelectorAll('.plot')].every(p => p.layout.width == p.clientWidth)"
        )
        assert page.evaluate("document.documentElement.scrollWidth") == 375


def test_plotly_is_included_once_and_only_where_needed():
    figure = Figure(figures.line_figure([0], {"a": [1]}, "x", "y"))
    pages = [render_page("", "", [Section("", [Row([figure] * count)])]) for count in (0, 1, 3)]
    assert [len(re.findall(r"\* plotly\.js v", text)) for text in pages] == [0, 1, 1]


def test_numbers_in_a_column_line_up_and_none_is_rounded_away():
    frame = pd.DataFrame(
        {"MW": [1234.56, 7, np.nan], "p": [0.5, 1e-9, 0], "bus": [10001, 2, 3], "share": 0.987}
    )
    assert Table(frame, formats={"share": ".1%"}).rows() == [
        ("1,235", "0.5", "10001", "98.7%"),
        ("7", "1e-09", "2", "98.7%"),
        ("\u2013", "0", "3", "98.7%"),
    ]


def test_a_cut_table_says_so():
    page = render_page("", "", [Section("", [Table(pd.DataFrame({"a": range(2500)}))])])
    assert "The first 2,000 of 2,500 rows." in page


def test_the_browser_check_notices_a_failing_page(tmp_path):
    (tmp_path / "page.html").write_text("<script>missing()</script>")
    with pytest.raises(AssertionError, match="missing is not defined"), open_page(tmp_path / "page.html"):
        pass
