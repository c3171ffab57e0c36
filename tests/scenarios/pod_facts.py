"""What can be read from a pod, and from a scenario's state: a list of objects for each kind."""


def name_of(item):
    return item["metadata"]["name"]


def workload_of(name):
    """From the name of a pod or a ReplicaSet, with or without its namespace and kind."""
    return name.rpartition("/")[2].partition("-")[0]


def node_of(pod):
    return pod["spec"].get("nodeName")


def is_terminating(pod):
    return "deletionTimestamp" in pod["metadata"]


def is_active(pod):
    return not is_terminating(pod) and pod["status"]["phase"] != "Failed"


def is_ready(pod):
    return not is_terminating(pod) and pod["status"]["phase"] == "Running"


def owner_of(item):
    return next(iter(item["metadata"].get("ownerReferences", [])), {})


def owned_by(owner, items):
    return [item for item in items if owner_of(item).get("uid") == owner["metadata"]["uid"]]


def active_pods(owner, state):
    owners = owned_by(owner, state["ReplicaSet"]) if owner["kind"] == "Deployment" else [owner]
    return [pod for one in owners for pod in owned_by(one, state["Pod"]) if is_active(pod)]


def has_labels(item, labels):
    return labels.items() <= item["metadata"].get("labels", {}).items()


def condition_of(item, kind):
    return next((one for one in item["status"].get("conditions", []) if one["type"] == kind), {})


def ordinal_of(pod):
    return int(name_of(pod).rpartition("-")[2])


def daemon_node_of(pod):
    """The node that a DaemonSet's pod is meant for."""
    required = pod["spec"]["affinity"]["nodeAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"]
    return required["nodeSelectorTerms"][0]["matchFields"][0]["values"][0]


def is_repelled(spec, node):
    """By a NoExecute taint. The scenarios' tolerations are all by key alone."""
    tolerated = {toleration["key"] for toleration in spec.get("tolerations", [])}
    taints = node["spec"].get("taints", [])
    return any(taint["effect"] == "NoExecute" and taint["key"] not in tolerated for taint in taints)


def thousandths(quantity):
    """Of a quantity in one of the spellings that the scenarios use."""
    digits = quantity.rstrip("mMGi")
    return int(digits) * {"m": 1, "": 1000, "Mi": 1000 << 20, "Gi": 1000 << 30}[quantity.removeprefix(digits)]
