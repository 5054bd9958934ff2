import pytest

from gridsieve import InputError
from gridsieve.jobs import run_tasks, show_progress


@pytest.mark.parametrize("workers", [1, 3])
def test_results_keep_their_order_and_errors_come_through(workers):
    assert run_tasks(lambda n: n * n, range(20), workers) == [n * n for n in range(20)]
    with pytest.raises(ZeroDivisionError):
        run_tasks(lambda n: 1 / n, range(-5, 5), workers)


@pytest.mark.parametrize("workers", [0, 100_000])
def test_absurd_numbers_of_workers_are_refused(workers):
    with pytest.raises(InputError, match="at least 1 and at most"):
        run_tasks(abs, [1], workers)


def test_progress_goes_to_standard_error_and_only_when_asked_for(capsys):
    run_tasks(abs, [1, 2], label="Counting")
    assert capsys.readouterr() == ("", "")
    with show_progress():
        run_tasks(abs, [1, 2], label="Counting")
    out, err = capsys.readouterr()
    assert not out and "Counting" in err
