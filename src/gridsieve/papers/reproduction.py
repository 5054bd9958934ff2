"""Run a published experiment, and write our results beside the paper's."""

import logging
from dataclasses import replace
from pathlib import Path

import pandas as pd

from gridsieve.errors import check_choice
from gridsieve.jobs import worker_count
from gridsieve.papers import diagnosis_paper, security_paper
from gridsieve.report.page import Text, write_page
from gridsieve.storage.folders import new_folder, write_summary
from gridsieve.storage.resuming import STEPS, working_on
from gridsieve.storage.tables import write_table

_PAPERS = {"security": security_paper, "diagnosis": diagnosis_paper}
_log = logging.getLogger(__name__)


def reproduce(
    paper: str,
    output: str | Path,
    *,
    quick: bool = False,
    seed: int = 0,
    workers: int | None = None,
    overwrite: bool = False,
) -> pd.DataFrame:
    """Repeat the experiment of `paper`, "security" or "diagnosis", and fill the folder `output`.

    The result sets the paper's figures for each method beside the mean of ours. `quick` runs a small version,
    and `attrs["quick"]` says so. An interrupted "diagnosis" goes on from its last finished fold.
    """
    check_choice("paper", paper, _PAPERS)
    experiment, threads = _PAPERS[paper], worker_count(workers)
    protocol = experiment.protocol_for(quick)
    run, settings = {"paper": paper, "quick": quick, "seed": seed}, experiment.settings(protocol)
    warning = (
        f"This is a quick run, with {protocol}. The full one has {experiment.protocol_for(quick=False)}."
    )
    with working_on(output, run | settings) as partial, new_folder(output, overwrite) as folder:
        if quick:
            _log.warning("%s", warning)
        outcome = experiment.run(partial / STEPS, protocol, seed, threads)
        for name, table in outcome.tables.items():
            write_table(table, folder / name)
        opening, *sections = outcome.sections
        if quick:
            opening = replace(opening, blocks=[Text(warning, "warning"), *opening.blocks])
        title = f"{'Quick reproduction' if quick else 'Reproduction'} of the {paper} paper"
        write_page(folder / "report.html", title, outcome.title, [opening, *sections])
        write_summary(
            folder, "reproduction", run | {"title": outcome.title, "settings": settings} | outcome.summary
        )
    outcome.comparison.attrs["quick"] = quick
    return outcome.comparison
