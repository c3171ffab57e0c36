"""Asks the real kube-scheduler about one pod at a time, and reads its answer from its log.

It runs as a user who may read and nothing else, so the cluster stays as it was.
"""

import json
import queue
import re
import subprocess
import threading
from collections import defaultdict

from control_plane import kubernetes_program

# Leftovers in kube-scheduler's text, which berth does not print.
LEFTOVERS = re.compile(r"(no new claims to deallocate|still not schedulable),? ?|,? not found$")


class PanicError(Exception):
    """kube-scheduler has crashed on a case."""


class Oracle:
    def __init__(self, plane, release, configuration, tally):
        self._tally = tally
        path = plane.folder / "oracle.json"
        client = {"kubeconfig": str(plane.kubeconfig("reader")), "qps": 5000, "burst": 5000}
        quiet = {
            "podInitialBackoffSeconds": 3600,
            "podMaxBackoffSeconds": 3600,
            "leaderElection": {"leaderElect": False},
        }
        path.write_text(json.dumps(configuration | quiet | {"clientConnection": client}))
        command = [kubernetes_program("kube-scheduler", release.version), f"--config={path}", "--secure-port=0"]
        command += ["--logging-format=json", "-v=10", "--log-flush-frequency=10ms", *release.gate_flags]
        self._child = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        self._lines = queue.Queue()
        self._reader = threading.Thread(target=self._read)
        self._reader.start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._child.kill()
        self._child.wait()
        self._reader.join()
        self._child.stdout.close()

    def _read(self):
        wanted = re.compile(
            rb'"msg":"(Plugin scored node|Calculated node|Attempting to bind|Error scheduling|Unable to schedule'
            rb"|Pod is a potential preemption|the target node|Attempting to schedule|Plugin failed|AssumePodVolumes\""
            rb"|Reserved resource in allocation)"
        )
        line = b""
        for line in self._child.stdout:
            if wanted.search(line):
                self._lines.put(json.loads(line))
            elif line.startswith(b"panic: "):
                self._lines.put({"msg": "panic", "cause": line.decode().strip()})
        self._lines.put({"msg": "exit", "last": line})

    def _entries(self, name):
        """The log of the pod's first attempt. One pod is decided at a time."""
        started = False
        while True:
            entry = self._lines.get(timeout=60)
            if entry["msg"] == "panic":
                raise PanicError(entry["cause"])
            assert entry["msg"] != "exit", f"kube-scheduler ended: {entry['last']}"
            subject = entry.get("pod") or entry.get("preemptor")
            is_ours = isinstance(subject, dict) and subject["name"] == name
            started = started or is_ours
            if is_ours or (started and entry["msg"].startswith(("Pod is a potential", "the target", "Reserved"))):
                yield entry

    def answer(self, name):
        """In the form of `summarise`, and with any "allocation": a node, and the devices that it takes there."""
        devices = []
        scores, victims, bound_to, target = defaultdict(dict), defaultdict(set), None, None
        for entry in self._entries(name):
            message = entry["msg"]
            node = entry["node"]["name"] if isinstance(entry.get("node"), dict) else entry.get("node")
            if message.startswith("Plugin scored"):
                scores[node] |= {entry["plugin"]: entry["score"]} if entry["score"] else {}
            elif message.startswith("Calculated"):
                scores[node] |= {}
            elif message.startswith(("Attempting to bind", "AssumePodVolumes", "Plugin failed")):
                bound_to = node
            elif message.startswith("Reserved"):
                results = entry["allocation"]["devices"].get("results", [])
                given = [f"{one['driver']}/{one['pool']}/{one['device']} for {one['request']}" for one in results]
                devices += [given] if given else []
            elif message.startswith("Pod is a potential"):
                victims[node].add(f"{entry['pod']['namespace']}/{entry['pod']['name']}")
            elif message.startswith("the target"):
                target = node
            elif message.startswith("Error scheduling"):
                if bound_to is None and not scores:
                    return {"error": entry["err"]}
                allocation = {"allocation": {"node": bound_to, "devices": sorted(devices)}} if devices else {}
                return allocation | ({"scores": dict(scores)} if scores else {"only": bound_to})
            elif message.startswith("Unable to schedule"):
                if refused := re.search(r' resourceclaims\S* "\S+" is forbidden', entry["err"]):
                    return {"message": entry["err"][: refused.start()], "freesClaim": True}
                if leftovers := [f'"{found[0].strip(", ")}"' for found in LEFTOVERS.finditer(entry["err"])]:
                    self._tally.reworded["without " + " and ".join(leftovers)] += 1
                text, _, why_not = LEFTOVERS.sub("", entry["err"]).partition(" preemption: ")
                verdict = {"message": text.strip()}
                if why_not.strip() and not target:  # 1.32 tells here that it may not evict the victims.
                    return verdict | {"noPreemption": why_not.strip().rstrip(",")}
                return verdict | (
                    {"preemption": {"node": target, "victims": sorted(victims[target])}} if target else {}
                )
