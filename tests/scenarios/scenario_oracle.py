"""Makes and extends recordings by playing scenarios on a stage."""

from real_outcome import play
from scenario_generator import generate
from scenario_run import Run, UnusableRunError
from scripted_kubelets import PACES
from starting_point import as_new, restore, set_up

MOST_FAILURES = 3


def pace_of(recording, side):
    return PACES[(recording["seed"] + len(recording[side])) % len(PACES)]


def record(stage, seed):
    """`outcomes` are those with kube-scheduler, and `served` those with `berth serve`."""
    scenario = generate(seed)
    recording = {"seed": seed, "event": scenario.event, "dump": None, "outcomes": [], "served": [], "failures": []}
    with Run(stage, scenario.namespace) as run:
        try:
            recording["dump"] = set_up(run, scenario)
            recording["outcomes"].append(play(run, scenario.event, pace_of(recording, "outcomes")))
        except UnusableRunError as error:
            recording["failures"].append(["outcomes", str(error)])
    return recording


def can_repeat(recording, side):
    return recording["dump"] and sum(where == side for where, _ in recording["failures"]) < MOST_FAILURES


def repeat(stage, recording, side):
    """Plays the event once more from the same dump, at the next pace."""
    with Run(stage, as_new(recording["dump"][0])) as run:
        try:
            restore(run, recording["dump"])
            recording[side].append(play(run, recording["event"], pace_of(recording, side)))
        except UnusableRunError as error:
            recording["failures"].append([side, str(error)])
