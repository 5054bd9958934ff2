import json
import re

import pandas as pd
import plotly.graph_objects as go
import pytest

from gridsieve.errors import InputError
from gridsieve.report.trajectory import check_plot_path, write_trajectory_page

TABLE = pd.DataFrame({"time": [0, 1], "delta_30_1": [10, 100], "delta_31_1": [30, 160], "V_16": [1, 0.5]})


def test_the_page_has_the_panels_that_the_table_allows(tmp_path):
    write_trajectory_page(tmp_path / "plot.html", TABLE, "Case", "Events")
    text = (tmp_path / "plot.html").read_text(encoding="utf-8")
    assert re.findall("<h2>(.*)</h2>", text) == ["Rotor angles", "Voltages"]
    first = json.loads(re.search('<script type="application/json">(.*?)</script>', text)[1])["data"][0]
    from_mean = go.Figure(go.Scatter(y=pd.Series([-10.0, -30.0]))).to_dict()["data"][0]["y"]
    assert (first["name"], first["y"]) == ("Gen 30", from_mean)


@pytest.mark.parametrize(("name", "start"), [("a.PNG", b"\x89PNG"), ("a.svg", b"<?xml"), ("a.pdf", b"%PDF")])
def test_an_image_has_the_format_of_its_extension(tmp_path, name, start):
    write_trajectory_page(tmp_path / name, TABLE, r"$\case$", "Events", shaded=(0.1, 0.2))
    assert (tmp_path / name).read_bytes().startswith(start)


def test_what_cannot_be_plotted_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"\.html, \.png, \.svg, \.pdf"):
        check_plot_path(tmp_path / "plot.docx")
    with pytest.raises(InputError, match="Nothing to plot"):
        write_trajectory_page(tmp_path / "plot.html", TABLE[["time"]], "", "")
