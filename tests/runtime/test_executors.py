import threading

import pytest

import routelearn as rl
from routelearn.runtime.executors import together
from routelearn.runtime.progress import report_progress


def failing(message):
    def fail():
        raise rl.InputError(message)

    return fail


def test_two_jobs_run_at_once_on_two_cores():
    meeting = threading.Barrier(2, timeout=30)
    with rl.threads(2):
        assert sorted(together(meeting.wait, meeting.wait)) == [0, 1]


@pytest.mark.parametrize("cores", [1, 2])
def test_errors_come_as_if_the_jobs_had_run_in_turn(cores):
    with rl.threads(cores):
        assert together(lambda: "a", lambda: "b") == ("a", "b")
        with pytest.raises(rl.InputError, match="first"):
            together(failing("first"), failing("second"))
        with pytest.raises(rl.InputError, match="second"):
            together(lambda: "a", failing("second"))


def test_an_interrupt_ends_the_other_job():
    def endless():
        while True:
            report_progress("Days", 0, 1)

    def interrupted():
        raise KeyboardInterrupt

    before = threading.active_count()
    with rl.threads(2), pytest.raises(KeyboardInterrupt):
        together(endless, interrupted)
    assert threading.active_count() == before
