"""Counts the cases of a differential run, and all that keeps one from being compared in full."""

from collections import Counter


class Tally:
    """Each counter but `answers` is by reason."""

    def __init__(self):
        self.answers = Counter()  # The cases that were compared, by kube-scheduler's kind of answer.
        self.dropped = Counter()  # Those that were not.
        self.overridden = Counter()  # Those in which a part of the answer was replaced, or was not compared.
        self.reworded = Counter()  # Those whose message lost a fixed phrase that berth is documented not to print.
        self.by_chance = (
            Counter()
        )  # Those in which berth answers the same only if the dice fall as kube-scheduler's did.
        self.left_out = Counter()  # Objects of the clusters, not cases.
        self.allocations = 0  # The cases in which the very devices were compared.
        self.objects = 0
        self.most_nodes = 0

    @property
    def compared(self):
        return self.answers.total()

    @property
    def generated(self):
        return self.compared + self.dropped.total()

    def __str__(self):
        lines = [f"{self.generated} cases on up to {self.most_nodes} nodes, {self.allocations} with their devices"]
        for title, counts, whole in [
            ("compared", self.answers, self.generated),
            ("dropped", self.dropped, self.generated),
            ("overridden", self.overridden, self.compared),
            ("the same but for chance", self.by_chance, self.compared),
            ("reworded", self.reworded, self.compared),
            ("objects left out of the clusters", self.left_out, self.objects),
        ]:
            lines.append(f"  {title}: {counts.total()} of {whole}")
            lines += [f"{count:9}  {reason}" for reason, count in counts.most_common()]
        return "\n".join(lines)
