"""Counts the scenarios of a comparison, and every fact that it leaves out."""

from collections import Counter

from comparison import SPREAD_FACTS, TEMPLATE_REFUSAL
from tally import Tally


class ScenarioTally(Tally):
    """`answers` is by event, `dropped` is of scenarios, and `left_out` is of facts."""

    def __init__(self):
        super().__init__()
        self.stability = Counter()  # Of the scenarios that were compared.
        self.lost_runs = Counter()
        self.runs = 0
        self.agreed = 0
        self.unseen = {}  # By seed, as is the next.
        self.differences = {}

    def count(self, recording, verdict):
        self.answers[recording["event"]["label"]] += 1
        self.runs += len(recording["outcomes"])
        self.lost_runs.update(reason for _, reason in recording["failures"])
        self.agreed += len(verdict.agreed)
        self.left_out.update(verdict.unstable.values())
        self.unseen |= {recording["seed"]: verdict.unseen} if verdict.unseen else {}
        self.differences |= {recording["seed"]: verdict.differences} if verdict.differences else {}
        if [*verdict.agreed, *verdict.differences] == [TEMPLATE_REFUSAL]:
            self.stability["only in that the input is refused"] += 1
        elif any(fact not in SPREAD_FACTS for _, fact in verdict.unstable):
            self.stability["but for some unstable counts"] += 1
        else:
            self.stability["but for an unstable spread" if verdict.unstable else "in every fact"] += 1

    @property
    def facts(self):
        return self.agreed + self.left_out.total() + sum(map(len, self.differences.values()))

    def __str__(self):
        lines = [f"{self.generated} scenarios, with {self.runs} runs on kube-scheduler"]
        for title, counts, whole in [
            ("events", self.answers, self.generated),
            ("compared", self.stability, self.generated),
            ("dropped", self.dropped, self.generated),
            ("facts left out as unstable", self.left_out, self.facts),
            ("repeats that gave no outcome", self.lost_runs, self.runs + self.lost_runs.total()),
        ]:
            lines.append(f"  {title}: {counts.total()} of {whole}")
            lines += [f"{count:9}  {reason}" for reason, count in counts.most_common()]
        for title, by_seed in [
            ("unstable facts in which berth has a value that no real run had", self.unseen),
            ("stable facts that differ", self.differences),
        ]:
            lines.append(f"  {title}: {sum(map(len, by_seed.values()))}, in {len(by_seed)} scenarios")
        return "\n".join(lines)
