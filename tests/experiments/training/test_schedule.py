import itertools

import pytest
from hypothesis import given
from hypothesis import strategies as st

from experiments.configs.base import phase
from experiments.training.progress import Best
from experiments.training.schedule import Phase, Schedule
from gswm_jax import InputError


def schedule(steps=None, **fields):
    phases = {"late": phase(30, 0.1), "off": phase(0, 0.1), "early": phase(10, 0.1)}
    return Schedule.from_dict({"phases": phases, "steps": steps} | fields)


@pytest.mark.parametrize(
    ("steps", "step", "remaining"),
    [
        (None, 0, [("early", 10), ("late", 30)]),
        (None, 10, [("late", 30)]),
        (None, 30, []),
        (4, 0, [("early", 4)]),
        (10, 0, [("early", 10)]),
        (20, 25, []),
        (50, 30, [("late", 50)]),
    ],
)
def test_steps_only_stops_early_or_extends_the_last_phase(steps, step, remaining):
    assert [(p.name, stop) for p, stop in schedule(steps).remaining(step)] == remaining
    assert schedule(steps).phases == schedule().phases


def test_a_boundary_belongs_to_the_phase_that_reached_it():
    names = [schedule().phase_before(step).name for step in (0, 10, 11, 99)]
    assert names == ["early", "early", "late", "late"]


def test_the_rate_warms_up_then_falls_along_a_cosine_and_stays():
    warming = Phase("a", 100, 200, 2.0, warmup=3)
    assert [float(warming.rate(step)) for step in range(100, 105)] == [0.5, 1, 1.5, 2, 2]
    falling = Phase("a", 100, 200, 2.0, decay=0.1)
    rates = [float(falling.rate(step)) for step in (100, 150, 200, 900)]
    assert rates == pytest.approx([2, 1.1, 0.2, 0.2])


def test_frozen_prefixes_are_exceptions_to_trainable_ones():
    chosen = Phase("a", 0, 1, 1.0, trainable=("net",), frozen=("net/head",))
    assert [chosen.trains(path) for path in ("net/body", "net/head/w", "x")] == [True, False, False]


@given(st.lists(st.integers(1, 12), min_size=4, max_size=4), st.integers(1, 60))
def test_calls_pause_at_every_event(numbers, stop):
    names = ("steps_per_call", "log_every", "validate_every", "checkpoint_every")
    plan, pauses = schedule(**dict(zip(names, numbers, strict=True))), [0]
    while pauses[-1] < stop:
        pauses.append(plan.next_pause(pauses[-1], stop))
    assert pauses[-1] == stop
    assert all(0 < after - before <= numbers[0] for before, after in itertools.pairwise(pauses))
    assert {s for s in range(stop) for period in numbers[1:] if s % period == 0} <= set(pauses)


@pytest.mark.parametrize(
    "fields",
    [
        {"steps": 0},
        {"accumulate": 0},
        {"checkpoint_every": -1},
        {"beta2": 1.0},
        {"phases": {}},
        {"phases": {"a": phase(5, float("inf"))}},
        {"phases": {"a": phase(5, float("nan"))}},
        {"phases": {"a": phase(5, 0.1, warmup=-1)}},
    ],
)
def test_impossible_settings_are_named(fields):
    with pytest.raises(InputError, match=f"train.{next(iter(fields))}"):
        schedule(**fields)


def test_a_batch_divides_among_devices_and_parts():
    schedule(batch_size=24, accumulate=3).require_even_shares(4)
    with pytest.raises(InputError, match=r"16 does not divide among 4 devices x 3 .* of 12"):
        schedule(batch_size=16, accumulate=3).require_even_shares(4)


@pytest.mark.parametrize(
    ("validations", "best"),
    [
        ([(0, 1.0), (0, 3.0), (0, 2.0), (0, 3.0)], 1),
        ([(0, 9.0), (5, 1.0), (5, 0.0)], 1),
        ([(0, 1.0), (0, float("nan")), (5, float("inf")), (5, None)], 0),
        ([(0, None), (0, None)], 1),
        ([(0, None), (0, -5.0), (0, None)], 1),
    ],
)
def test_the_best_model_is_of_the_latest_phase_with_a_defined_score(validations, best):
    record = Best()
    for step, (phase_start, merit) in enumerate(validations):
        record = record.after(step, phase_start, merit)
    assert record.step == best
