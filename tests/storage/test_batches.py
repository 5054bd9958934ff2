from itertools import repeat

import numpy as np
import pandas as pd
import pytest

from gridsieve import InputError
from gridsieve.storage.batches import read_batches
from gridsieve.storage.tables import read_table, write_batches, write_table

TABLE = pd.DataFrame(
    {"P_1": np.arange(900) + 0.25, "reason": ["plain", "two\nlines", 'a "quote", too'] * 300}
)


@pytest.mark.parametrize("name", ["a.csv", "a.tsv", "a.parquet", "a.xlsx"])
def test_batches_are_the_whole_table(tmp_path, name):
    write_batches((TABLE[first : first + 250] for first in range(0, 900, 250)), tmp_path / name)
    batches = list(read_batches(tmp_path / name, 2000))
    assert len(batches) > 3 or name.endswith("xlsx")
    pd.testing.assert_frame_equal(pd.concat(batches, ignore_index=True), TABLE)
    pd.testing.assert_frame_equal(read_table(tmp_path / name), TABLE)


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-8-sig", "cp1252"])
def test_later_batches_keep_the_layout_of_the_first(tmp_path, encoding):
    table = TABLE.assign(Süd="Zürich")
    text = "Exported today\r\n\r\n" + table.to_csv(sep=";", decimal=",", index=False)
    (tmp_path / "a.csv").write_text(text, encoding, newline="")
    pd.testing.assert_frame_equal(pd.concat(read_batches(tmp_path / "a.csv", 2000), ignore_index=True), table)


def test_a_header_of_two_lines_is_written_once(tmp_path):
    table = TABLE.rename(columns={"P_1": "P_1\nMW"})
    write_batches([table[:400], table[400:]], tmp_path / "a.csv")
    pd.testing.assert_frame_equal(read_table(tmp_path / "a.csv"), table)


def test_a_workbook_is_refused_as_soon_as_it_is_too_large(tmp_path):
    with pytest.raises(InputError, match="10,000,000 cells"):
        write_batches(repeat(pd.DataFrame(np.zeros((10_000, 300)))), tmp_path / "a.xlsx")


def test_a_bad_line_is_counted_from_the_start_and_leaves_no_output(tmp_path):
    write_table(TABLE.assign(reason="plain"), tmp_path / "a.csv")
    (tmp_path / "a.csv").write_text((tmp_path / "a.csv").read_text().replace("700.25,", "700.25,1,2,"))
    with pytest.raises(InputError, match="line 702:"):
        write_batches(read_batches(tmp_path / "a.csv", 2000), tmp_path / "b.csv")
    assert [path.name for path in tmp_path.iterdir()] == ["a.csv"]
