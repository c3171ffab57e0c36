"""Seeded clusters of over 1,000 nodes, with the settings that make kube-scheduler's answer repeatable on them."""

from generator import Generator


class LargeGenerator(Generator):
    """Every sixth node is full, and half of the pods ask for such a node. So preemption has over 100 candidates,
    although the API server has to store only a few hundred pods."""

    def __init__(self, seed):
        super().__init__(seed)
        self.node_names = [f"n{i}" for i in range(self.randint(1030, 1200))]
        self.full_nodes = self.node_names[::6]

    def node(self, name):
        node = super().node(name)
        if name in self.full_nodes:
            node["metadata"]["labels"]["pool"] = "full"
            node["status"]["allocatable"]["pods"] = "2"
        return node

    def running_pod(self, number):
        pod = super().running_pod(number)
        if number < 2 * len(self.full_nodes):
            pod["spec"]["nodeName"] = self.full_nodes[number // 2]
        if self.chance(0.98):  # Or their anti-affinity would close every zone.
            pod["spec"]["affinity"].pop("podAntiAffinity", None)
        minute, second = divmod(number * 1009 % 3600, 60)
        pod["status"]["startTime"] = f"2026-01-01T00:{minute:02}:{second:02}Z"
        return pod

    def cluster(self):
        yield from map(self.node, self.node_names)
        yield from self.groupings()
        yield from map(self.running_pod, range(2 * len(self.full_nodes) + 60))
        yield from map(self.nominated_pod, range(20))

    def incoming_pod(self, name):
        pod = super().incoming_pod(name)
        if self.chance(0.5):
            pod["spec"]["nodeSelector"] = {"pool": "full"}
        return pod

    def profile(self):
        """By default kube-scheduler scores a sample of the nodes, and tries to preempt on a random tenth."""
        profile = super().profile()
        every_node = {"name": "DefaultPreemption", "args": {"minCandidateNodesPercentage": 100}}
        return profile | {
            "percentageOfNodesToScore": 100,
            "pluginConfig": [*profile.get("pluginConfig", []), every_node],
        }
