"""What either paper's experiment hands back."""

from typing import NamedTuple

import pandas as pd

from gridsieve.report.page import Section


class Outcome(NamedTuple):
    title: str
    """The paper's."""
    comparison: pd.DataFrame
    """Rounded, to be printed."""
    tables: dict[str, pd.DataFrame]
    """By file name."""
    sections: list[Section]
    summary: dict[str, object]
