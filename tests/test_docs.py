"""The manual's examples run, in Python and in the shell, and its links lead somewhere."""

import re
import shlex
import shutil
import signal
import subprocess
import sys
from pathlib import Path
from unittest.mock import patch

import pytest
from typer.main import get_command

import gridsieve
from gridsieve.cli import app, main
from gridsieve.diagnosis import monitoring
from gridsieve.dynamics.binding import MODELS
from gridsieve.measurements.server import ReplayServer

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
CASES = Path(gridsieve.__file__).parent / "grid" / "cases"
# These follow the manual's own options.
CHEAPLY = {
    "security learn": "-n 400 --calibration-points 300 --risk 0.1 -k 12",
    "security learn-table": "--risk 0.1 -k 4",
    "diagnosis learn": "-n 10 --load-events 3 --unit-events 1 --selector separation --classifier subspace",
    "replay": "--port 0",
}


def examples(page):
    """Blocks marked `py` need the reader's own files or machines, and are left out."""
    return re.findall(r"^```python\n(.*?)^```", page.read_text(encoding="utf-8"), re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize("page", [*filter(examples, PAGES)], ids=lambda page: page.name)
def test_the_examples_of_a_page_run_in_order(page, tmp_path):
    script = "\n".join(examples(page))
    ran = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True)
    assert ran.returncode == 0, ran.stderr


def command_lines(page):
    return re.findall(
        r"^gridsieve (.*)", "\n".join(page.read_text(encoding="utf-8").split("```")[1::2]), re.M
    )


def parsed(words):
    """The command's name and its options, as the real parser takes them."""
    command, names = get_command(app), []
    while hasattr(command, "commands"):
        names.append(words[len(names)])
        command = command.commands[names[-1]]
    return " ".join(names), command.make_context(names[-1], words[len(names) :]).params


@pytest.fixture(scope="module")
def readers_files(tmp_path_factory):
    """Stand-ins for the files that the manual expects its reader to have."""
    folder = tmp_path_factory.mktemp("reader")
    for suffix in (".raw", ".dyr"):
        shutil.copy(CASES / f"ieee39{suffix}", folder / f"winter{suffix}")
    (folder / "mine.py").write_text(
        next(each for each in examples(ROOT / "docs/simulation.md") if "@model" in each)
    )

    runs = gridsieve.security.sample("ieee39", "fault line 14-15 near 15 for cct", 400).query(
        "status != 'infeasible'"
    )
    stable = runs.pop("status") == "stable"
    runs.assign(outcome=stable.map({True: "OK", False: "lost"}), spare_s=0.1 * stable - 0.05).to_csv(
        folder / "runs.csv", index=False
    )

    export = (
        gridsieve.PMU()
        .record(gridsieve.simulate("ieee118", "trip load 59 at 2s"))
        .filter(regex="^time|V|angle")
    )
    export.columns = export.columns.str.replace(r"V_(\d+)", r"Bus \1 VM pu", regex=True).str.replace(
        r"angle_(\d+)", r"Bus \1 VA deg", regex=True
    )
    export.to_csv(folder / "export.csv", index=False)
    catalogue = gridsieve.diagnosis.Catalogue(loads=3, units=1)
    quickly = {"catalogue": catalogue, "selector": "separation", "classifier": "subspace"}
    gridsieve.diagnosis.learn("ieee118", 10, **quickly).save(folder / "STUDY")
    return folder


@pytest.fixture
def servers_stop_at_once(monkeypatch):
    monitor = monitoring.monitor

    def stopped(*arguments, stop, **options):
        stop.set()
        monitor(*arguments, stop=stop, **options)

    monkeypatch.setattr(monitoring, "monitor", stopped)
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    monkeypatch.setattr(ReplayServer, "serve", lambda _: None)


@pytest.mark.usefixtures("servers_stop_at_once")
@pytest.mark.parametrize("page", [*filter(command_lines, PAGES)], ids=lambda page: page.name)
def test_the_commands_of_a_page_run_in_order(page, readers_files, tmp_path, monkeypatch):
    """Those that need another machine are only parsed, like the reproductions, which have their tests."""
    monkeypatch.chdir(shutil.copytree(readers_files, tmp_path / "page"))
    for line in command_lines(page):
        name, options = parsed(words := shlex.split(line, comments=True))
        if name == "reproduce" or options.get("pdc") or options.get("scheduler"):
            continue
        if options.get("channels") and not Path(options["channels"]).exists():
            gridsieve.draft_channels("export.csv").to_csv(options["channels"], index=False)
        monkeypatch.setattr(sys, "argv", ["gridsieve", *words, *CHEAPLY.get(name, "").split()])
        with patch.dict(MODELS), pytest.raises(SystemExit) as stopped:
            main()
        assert not stopped.value.code, line


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files_and_headings_that_exist(page):
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / name if name else page
        assert target.exists(), name
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in {re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings}
