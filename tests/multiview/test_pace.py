import pytest

from multiview.running.pace import Pace


def estimates(seconds, total, first=0):
    """After each step, which take these seconds."""
    now = [0.0]
    pace = Pace(lambda: now[0])
    pace.note(first, total)
    for done, each in enumerate(seconds, first + 1):
        now[0] += each
        pace.note(done, total)
        yield pace.seconds_left()


@pytest.mark.parametrize("first", [0, 300])
def test_steps_that_load_and_compile_do_not_count(first):
    steps = [6, 3, *[0.3] * 20, 8, *[0.3] * 20]
    told = list(estimates(steps, 400, first))
    for done, left in enumerate(told, first + 1):
        assert left is None or left == pytest.approx(0.3 * (400 - done))
    assert None not in told[15:]


def test_a_few_slow_steps_are_told_from_the_second_on():
    assert list(estimates([200, 60, 60], 5)) == [None, 180, 120]


def test_a_stage_that_begins_again_is_measured_again():
    pace = Pace()
    for done in 0, 1, 2, 3, 0:
        pace.note(done, 4)
    assert pace.seconds_left() is None
