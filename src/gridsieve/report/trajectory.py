"""The plot of one simulation, as a page or as an image."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from gridsieve.errors import InputError
from gridsieve.report.curves import MOST_NAMED_CURVES, curves_figure, is_dotted, most_moving
from gridsieve.report.page import Figure, Section, write_page
from gridsieve.report.style import MUTED, RULE, colour
from gridsieve.storage.files import check_extension, check_writable, new_file

_EXTENSIONS = (".html", ".png", ".svg", ".pdf")


@dataclass(frozen=True)
class _Panel:
    prefix: str
    title: str
    y_label: str
    caption: str
    from_mean: bool = False

    def curves(self, table: pd.DataFrame) -> pd.DataFrame:
        names = [name for name in table.columns if str(name).startswith(self.prefix)]
        # A machine that has been tripped runs away, and would dwarf the others.
        powers = table.iloc[-1:].reindex(columns=[f"pe_{name.removeprefix(self.prefix)}" for name in names])
        curves = table[names].loc[:, (powers != 0).all().to_numpy()].rename(columns=self._device)
        return curves.sub(curves.mean(axis=1), axis=0) if self.from_mean else curves

    def _device(self, column: str) -> str:
        bus, _, unit = column.removeprefix(self.prefix).partition("_")
        return f"Gen {bus}" + f" id {unit}" * (unit != "1") if unit else f"Bus {bus}"


_PANELS = (
    _Panel(
        "delta_",
        "Rotor angles",
        "Angle (degrees)",
        "Rotor angles of the machines that stay connected, relative to their mean.",
        from_mean=True,
    ),
    _Panel("speed_", "Speeds", "Speed (pu)", "Speeds of the machines that stay connected."),
    _Panel("V_", "Voltages", "Voltage (pu)", "Bus voltage magnitudes."),
    _Panel("freq_", "Frequency", "Frequency (Hz)", "Frequency at the buses."),
)


def rotor_angles(table: pd.DataFrame) -> pd.DataFrame:
    """The angles of the machines that stay connected, relative to their mean."""
    return _PANELS[0].curves(table)


def check_plot_path(path: str | Path) -> None:
    """Refuse a name or a place that `write_trajectory_page` would refuse, before the work is done."""
    check_extension(Path(path), _EXTENSIONS, "plot")
    check_writable(Path(path))


def write_trajectory_page(
    path: str | Path,
    table: pd.DataFrame,
    title: str,
    subtitle: str,
    shaded: tuple[float, float] | None = None,
) -> None:
    """Plot a trajectory table as HTML, PNG, SVG or PDF, by extension. `shaded` marks a span of time."""
    extension = check_extension(Path(path), _EXTENSIONS, "plot")
    panels = {panel: curves for panel in _PANELS if not (curves := panel.curves(table)).empty}
    if "time" not in table or not panels:
        raise InputError("Nothing to plot: a trajectory has `time`, and angles, speeds or voltages.")
    if extension != ".html":
        _write_image(Path(path), table["time"], panels, title, subtitle, shaded)
        return
    sections = [
        Section(
            panel.title, [Figure(curves_figure(table["time"], curves, panel.y_label, shaded), panel.caption)]
        )
        for panel, curves in panels.items()
    ]
    write_page(path, title, subtitle, sections)


def _write_image(
    path: Path,
    time: "pd.Series[float]",
    panels: dict[_Panel, pd.DataFrame],
    title: str,
    subtitle: str,
    shaded: tuple[float, float] | None,
) -> None:
    # Slow to import, and pages do without it.
    import matplotlib
    import matplotlib.figure

    # Dollar signs in users' text are not mathematics.
    with matplotlib.rc_context({"text.parse_math": False, "font.size": 9, "axes.formatter.useoffset": False}):
        figure = matplotlib.figure.Figure(figsize=(9, 0.9 + 2.5 * len(panels)), layout="constrained")
        figure.suptitle(f"{title}\n{subtitle}".strip(), fontsize=12, wrap=True)
        all_axes = figure.subplots(len(panels), sharex=True, squeeze=False)[:, 0]
        for axes, (panel, all_curves) in zip(all_axes, panels.items(), strict=True):
            curves, note = most_moving(all_curves)
            for index, (name, curve) in enumerate(curves.items()):
                style = ":" if is_dotted(index, curves) else "-"
                axes.plot(time, curve, style, label=name, color=colour(index), linewidth=1)
            if shaded is not None:
                axes.axvspan(*shaded, color=MUTED, alpha=0.15, linewidth=0)
            if curves.shape[1] <= MOST_NAMED_CURVES:
                axes.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False, fontsize=7.5)
            axes.set_title(f"{panel.caption} {note}", loc="left", fontsize=9)
            axes.set_ylabel(panel.y_label)
            axes.margins(x=0)
            axes.grid(color=RULE)
            axes.spines[["top", "right"]].set_visible(False)
        all_axes[-1].set_xlabel("Time (s)")
        with new_file(path) as scratch:
            figure.savefig(scratch, format=path.suffix[1:].lower(), dpi=150)
