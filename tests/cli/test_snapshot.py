import json
import re
from pathlib import Path

import pytest
from objects import EXAMPLE, autoscaler, berth, deployment, node

# As a release wrote it. It must go on giving these answers, so it is never written again.
SAVED = Path(__file__).parent / "saved" / "snapshot.json"


@pytest.mark.parametrize("question", [["plan"], ["explain", "db-0"], ["capacity", "deploy/web"], ["survive"]])
def test_a_snapshot_of_files_gives_their_answers(question):
    saved = berth("snapshot", *EXAMPLE).stdout
    direct = berth(*question, *EXAMPLE, "-o", "json").stdout
    assert json.loads(berth(*question, "-f", "-", "-o", "json", given=saved).stdout) == json.loads(direct)


def test_a_saved_snapshot_opens_whole():
    done = berth("plan", "-f", SAVED, "--drain", "a1", "-o", "json")
    answer = json.loads(done.stdout)
    assert done.stderr == ""
    assert [entry["budget"] for entry in answer["blocked"]] == ["default/web"]
    assert [entry["message"] for entry in answer["pending"]] == [
        "0/2 nodes are available: 1 node(s) had untolerated taint(s), 1 node(s) were unschedulable."
    ]
    added = r',"annotations":\{"berth.dev/template-digest":"[0-9a-f]*"\}'
    assert re.sub(added, "", berth("snapshot", "-f", SAVED).stdout) == SAVED.read_text()


def test_an_applied_autoscaler_of_the_first_version_opens_again():
    scaler = autoscaler("web") | {"apiVersion": "autoscaling/v1"}
    scaler["spec"] |= {"targetCPUUtilizationPercentage": 50}
    del scaler["spec"]["metrics"]
    given = [node("n1"), deployment("web", 2), scaler]
    saved = berth("snapshot", "-f", "-", given=given).stdout
    assert berth("snapshot", "-f", "-", given=saved).stdout == saved != ""
