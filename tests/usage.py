"""Saved answers of Prometheus, for recommend."""

import json

START = 1_767_225_600


def usage(path, values, pod_name="web-5c9f7b6d4-x2x4z", **labels):
    """One value an hour, of a pod that is gone."""
    metric = {"namespace": "default", "pod": pod_name, "container": "main"} | labels
    series = {"metric": metric, "values": [[START + 3600 * i, str(value)] for i, value in enumerate(values)]}
    path.write_text(json.dumps({"status": "success", "data": {"resultType": "matrix", "result": [series]}}))
    return path
