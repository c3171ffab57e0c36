"""Records many scenarios at once, repeats those that are in doubt, and compares berth with the recordings."""

from concurrent.futures import ThreadPoolExecutor

from comparison import SPREAD_FACTS, judge
from forecast import foretell
from scenario_oracle import can_repeat, record, repeat
from scenario_tally import ScenarioTally

AT_ONCE = 12


def planned(recording):
    return [foretell(recording)]


def served(recording):
    return recording["served"]


def is_in_doubt(recording, candidates):
    """Whether another real run could show that a fact in which berth differs is unstable, or has berth's value too."""
    verdict = judge(recording, candidates)
    return bool(verdict.differences) or any(fact not in SPREAD_FACTS for _, fact in verdict.unseen)


def for_each(work, items, at_once):
    with ThreadPoolExecutor(at_once) as pool:
        try:
            return list(pool.map(work, items))
        finally:
            pool.shutdown(cancel_futures=True)


def record_all(stage, seeds, known, runs, candidates_of=planned, keep=lambda _: None, at_once=AT_ONCE):
    """Returns a recording for each seed, extending those that are `known`.

    Each gets as many runs as the range `runs` begins with, and while it is in doubt, up to as many as that ends with.
    """

    def complete(seed):
        recording = known.get(seed) or record(stage, seed)
        candidates = recording["dump"] and candidates_of(recording)
        keep(recording)
        while can_repeat(recording, "outcomes") and (done := len(recording["outcomes"])) < runs[-1]:
            if done >= runs[0] and not (candidates and is_in_doubt(recording, candidates)):
                break
            repeat(stage, recording, "outcomes")
            keep(recording)
        return recording

    with stage.scheduler():
        return for_each(complete, seeds, at_once)


def serve_all(stage, recordings, keep=lambda _: None, at_once=AT_ONCE):
    """Plays each with `berth serve`. What an earlier berth did is forgotten."""

    def complete(recording):
        recording["served"] = []
        recording["failures"] = [one for one in recording["failures"] if one[0] != "served"]
        while recording["outcomes"] and can_repeat(recording, "served") and not recording["served"]:
            repeat(stage, recording, "served")
        keep(recording)

    with stage.scheduler(with_berth=True):
        for_each(complete, recordings, at_once)


def compare(recordings, candidates_of=planned):
    tally = ScenarioTally()
    for recording in recordings:
        if recording["outcomes"] and (candidates := candidates_of(recording)):
            tally.count(recording, judge(recording, candidates))
        else:
            tally.dropped[recording["failures"][-1][1] if recording["failures"] else "it has not been played"] += 1
    return tally
