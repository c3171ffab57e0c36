"""Carries out a fix's printed command on manifests, as kubectl and the cluster would, and plans them afresh."""

import copy
import json
import shlex

import jsonpatch
import yaml
from objects import berth


def read_objects(*paths):
    documents = [document for path in paths for document in yaml.safe_load_all(path.read_text()) if document]
    # By way of JSON, so that what YAML anchors share is apart.
    return json.loads(json.dumps([item for one in documents for item in one.get("items", [one])], default=str))


def merged(target, patch):
    if not isinstance(patch, dict):
        return patch
    both = (target or {}) | {key: merged((target or {}).get(key), value) for key, value in patch.items()}
    return {key: value for key, value in both.items() if value is not None}


def split_at(words, separator):
    parts = [[]]
    for word in words:
        parts.append([]) if word == separator else parts[-1].append(word)
    return parts


class Kubectl:
    def __init__(self, objects, namespace="default"):
        self.objects, self.namespace = copy.deepcopy(objects), namespace

    def find(self, words):
        kind, name = words[0].split("/", 1)
        wanted = (kind.split(".")[0], name, words[words.index("-n") + 1] if "-n" in words else self.namespace)
        found = [
            item
            for item in self.objects
            if (item["kind"].lower(), item["metadata"]["name"], item["metadata"].get("namespace", self.namespace))
            == wanted
        ]
        return found[-1] if found else None

    def run(self, command):
        for pipeline in split_at(shlex.split(command), "&&"):
            if pipeline[0] in ("copy=$(mktemp)", "echo"):
                continue
            piped = None
            for program, verb, *words in split_at(pipeline, "|"):
                if program == "kubectl":
                    piped = getattr(self, verb)(words, piped)
                elif program != "tee":
                    piped = json.loads(words[0])

    def get(self, words, _):
        return self.find(words)

    def create(self, _, piped):
        self.objects.append(piped)
        # The volume controller's part. An ephemeral claim is not there until its pod is.
        reserved = piped["spec"].get("claimRef")
        if claim := reserved and self.find([f"persistentvolumeclaim/{reserved['name']}", "-n", reserved["namespace"]]):
            annotations = {"pv.kubernetes.io/bind-completed": "yes"}
            claim.update(
                merged(
                    claim, {"metadata": {"annotations": annotations}, "spec": {"volumeName": piped["metadata"]["name"]}}
                )
            )

    def delete(self, words, _):
        kind, *names = words[: words.index("-n")]
        for name in [f"{kind}/{one}" for one in names] or [kind]:
            if found := self.find([name, *words]):
                self.objects.remove(found)
            assert found or "--ignore-not-found" in words

    def label(self, words, _):
        key, is_set, value = words[1].partition("=")
        self.find(words).update(
            merged(self.find(words), {"metadata": {"labels": {key: value} if is_set else {key[:-1]: None}}})
        )

    def drain(self, words, _):
        """after_fix() moves the pods."""
        self.find(words)["spec"]["unschedulable"] = True

    def scale(self, words, _):
        workload = self.find(words)
        workload["spec"]["replicas"] = int(words[-1].removeprefix("--replicas="))
        workload["metadata"].pop("uid", None)

    def uncordon(self, words, _):
        spec = self.find(words)["spec"]
        spec["unschedulable"] = False
        spec["taints"] = [taint for taint in spec.get("taints", []) if not taint["key"].endswith("/unschedulable")]

    def patch(self, words, piped):
        item, change = piped or self.find(words), json.loads(words[words.index("-p") + 1])
        item.update(jsonpatch.apply_patch(item, change) if "--type=json" in words else merged(item, change))
        if item["kind"] != "Pod":
            item["metadata"].pop("uid", None)  # So that its controller acts.
        return item

    def replace(self, _, piped):
        piped["metadata"].pop("uid", None)
        piped.pop("status", None)


def after_fix(objects, fix):
    kubectl = Kubectl(objects)
    kubectl.run(fix["command"])
    for move in fix.get("moves", []):
        namespace, name = move["pod"].split("/")
        moved = kubectl.find([f"pod/{name}", "-n", namespace])
        moved["spec"] = moved["spec"] | {"nodeName": move["to"]}
    return kubectl.objects + fix.get("nodes", [])


def ask(objects, *arguments):
    done = berth(*arguments, "-f", "-", "-o", "json", given=objects)
    assert done.returncode in (0, 1), done.stderr
    return json.loads(done.stdout)


def failed_fixes(objects, case, *flags):
    """Of the fixes for a case that `explain` gave after planning, those that do less than they promise."""

    def pending(given):
        return {entry["pod"] for entry in ask(given, "plan", *flags)["pending"]} & set(case["pods"])

    promised = [(fix, pending(after_fix(objects, fix))) for fix in case["fixes"]]
    return [fix for fix, left in promised if case["pod"] in left or len(left) > fix["of"] - fix["places"]]
