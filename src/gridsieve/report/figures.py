"""The charts of a report. Labels and names may be users' text."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
import plotly.graph_objects as go
from numpy.typing import ArrayLike

from gridsieve.report.curves import curves_figure
from gridsieve.report.network import network_figure
from gridsieve.report.style import INK, STABLE, UNSTABLE, colour, new_figure, plain

__all__ = [
    "curves_figure",
    "heatmap_figure",
    "histogram_figure",
    "line_figure",
    "network_figure",
    "region_figure",
]

_MOST_POINTS = 2000


def region_figure(
    x: ArrayLike,
    y: ArrayLike,
    stable: ArrayLike,
    x_label: str,
    y_label: str,
    surface: tuple[ArrayLike, ArrayLike, ArrayLike] | None = None,
) -> go.Figure:
    """Stable and unstable points. `surface` is (xs, ys, margin[y, x]); its zero contour is the boundary."""
    x, y, stable = np.asarray(x), np.asarray(y), np.asarray(stable, dtype=bool)
    figure = new_figure(x_label, y_label)
    shown = 0
    for name, members, marker in (
        ("Stable", stable, {"color": STABLE, "symbol": "circle", "size": 5}),
        ("Unstable", ~stable, {"color": UNSTABLE, "symbol": "x", "size": 6}),
    ):
        # Classes are thinned in proportion, but a rare one is not thinned out of sight.
        rows = np.flatnonzero(members)
        quota = max(_MOST_POINTS * len(rows) // max(len(x), 1), _MOST_POINTS // 20)
        rows = np.random.default_rng(0).permutation(rows)[:quota]
        shown += len(rows)
        figure.add_scatter(
            x=x[rows],
            y=y[rows],
            name=name,
            mode="markers",
            marker=marker | {"opacity": 0.6},
            showlegend=True,
            hovertemplate=f"{plain(x_label)}: %{{x:.5~g}}<br>{plain(y_label)}: %{{y:.5~g}}",
        )
    if shown < len(x):
        figure.layout.meta = {"note": f"{shown:,} of {len(x):,} points are drawn."}
    if surface is not None:
        xs, ys, margin = map(np.asarray, surface)
        figure.add_contour(
            x=xs,
            y=ys,
            z=margin,
            name="Boundary",
            contours={"type": "constraint", "operation": "=", "value": 0},
            line={"color": INK, "width": 2},
            showlegend=True,
            hoverinfo="skip",
        )
    return figure.update_layout(legend_itemsizing="constant")


def line_figure(
    x: ArrayLike, lines: pd.DataFrame | Mapping[str, ArrayLike], x_label: str, y_label: str
) -> go.Figure:
    x = np.asarray(x)
    figure = new_figure(x_label, y_label)
    for index, (name, line) in enumerate(lines.items()):
        figure.add_scatter(
            x=x,
            y=np.asarray(line, dtype=float),
            name=plain(name),
            mode="lines+markers" if len(x) <= 40 else "lines",
            marker={"symbol": index % 8, "size": 6},
            line_color=colour(index),
            hovertemplate="%{x}: %{y:.4~g}",
        )
    return figure


def histogram_figure(
    classes: Mapping[str, ArrayLike], x_label: str, thresholds: Mapping[str, float] | None = None
) -> go.Figure:
    """The distribution of each class over shared bins, with named values marked.

    The first two classes take the colours of stable and unstable. Values that are not finite are left out.
    """
    samples = {name: np.asarray(values, dtype=float) for name, values in classes.items()}
    samples = {name: values[np.isfinite(values)] for name, values in samples.items()}
    # Counting here keeps the page small, however many points there are.
    edges = np.histogram_bin_edges(np.concatenate([[], *samples.values()]), bins=50)
    figure = new_figure(x_label, "Count")
    for name, values in samples.items():
        figure.add_bar(
            x=(edges[:-1] + edges[1:]) / 2,
            y=np.histogram(values, edges)[0],
            name=plain(name),
            opacity=0.7,
            hovertemplate="%{y} near %{x:.3~g}",
        )
    # Thresholds are named in the legend: they often lie too close together for labels.
    for index, (name, value) in enumerate((thresholds or {}).items()):
        if np.isfinite(value):
            dash = ("solid", "dash", "dot", "dashdot")[index % 4]
            line = {"color": INK, "width": 1.5, "dash": dash}
            figure.add_vline(value, line=line, opacity=1, name=plain(name), showlegend=True)
    return figure.update_layout(barmode="overlay", bargap=0.05)


def heatmap_figure(counts: pd.DataFrame, x_label: str, y_label: str, value_label: str) -> go.Figure:
    """A small table of counts, which are written out and shaded."""
    figure = new_figure(x_label, y_label)
    figure.add_heatmap(
        x=[plain(each) for each in counts.columns],
        y=[plain(each) for each in counts.index],
        z=counts.to_numpy(dtype=float),
        zmin=0,
        colorscale=["#dbeaf5", colour(0)],
        showscale=False,
        xgap=1,
        ygap=1,
        texttemplate="%{z}",
        hovertemplate=f"%{{y}}, %{{x}}<br>{plain(value_label)}: %{{z}}<extra></extra>",
        hoverongaps=False,
    )
    return figure.update_xaxes(type="category").update_yaxes(type="category", autorange="reversed")
