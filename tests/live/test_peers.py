"""Three peers on a real API server, with the stock rights of kube-scheduler and those that are shipped for peers."""

import contextlib
import json
import signal
from collections import Counter

import pytest
import yaml
from control_plane import ROOT, ApiError, path_of, wait_until
from manual import commands_of, run
from objects import (
    ZONE,
    apart,
    berth,
    claim,
    gang,
    inside,
    local_volume,
    node,
    pod,
    spread,
    storage_class,
    write_config,
)
from observations import condition, events, node_of, placements, wait_until_bound
from peer_leases import holders, home_of, wait_until_shared
from proxy import FaultyProxy, is_binding

PEERS = [
    "--peers",
    "--leader-elect",
    "--leader-elect-lease-duration=10s",
    "--leader-elect-renew-deadline=8s",
    "--leader-elect-retry-period=500ms",
]
TEAMS = [f"team{i}" for i in range(12)]
NODES = [f"{zone}{i}" for zone in "abc" for i in range(2)]


@pytest.fixture
def zones(plane):
    """Three zones of two nodes with twelve CPUs each, the teams' namespaces, and the rights."""
    rights = list(yaml.safe_load_all((ROOT / "deploy" / "static-pod-peers.yaml").read_text()))
    plane.create_all([*rights, *(node(name, "12", {ZONE: name[0]}) for name in NODES)])
    for team in TEAMS:
        with contextlib.suppress(ApiError):
            plane.create({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": team}})
    yield
    for item in rights:
        plane.delete(item)


@pytest.fixture
def start_peers(plane, serve, zones):
    """The first of them has the global lease."""

    def start(*flags, count=3, first=None):
        peers = [serve(*PEERS, *flags, kubeconfig=first)]
        wait_until_shared(plane, 1, 3)
        peers += [serve(*PEERS, *flags) for _ in range(count - 1)]
        wait_until_shared(plane, count, 3)
        return peers

    return start


def wave(app):
    """Three pods a team, which must go one to a zone. Two waves fill the cluster exactly."""
    rules = [{"affinity": apart(app, ZONE)}, {"topologySpreadConstraints": [spread(app)]}]
    return [
        inside(team, pod(f"{team}-{app}-{i}", labels={"app": app}, **rules[number % 2]))
        for i in range(3)
        for number, team in enumerate(TEAMS)
    ]


def assert_both_waves_settle(plane):
    where = wait_until_bound(plane, 72)
    assert Counter(where.values()) == dict.fromkeys(NODES, 12)
    assert len({(name.rsplit("-", 1)[0], node_name[0]) for name, node_name in where.items()}) == 72


def members(plane):
    leases = plane.items("coordination.k8s.io/v1", "Lease")
    return [lease for lease in leases if "berth.dev/partition-label" in lease["metadata"].get("annotations", {})]


def total(peers, stage):
    return sum(peer.metric(f'berth_peer_proposals_total{{stage="{stage}"}}') for peer in peers)


def writes_a_pod(request):
    """A binding, a proposal or an answer to one."""
    return request.command != "GET" and "/pods/" in request.path


@pytest.mark.parametrize("fault", ["SIGKILL", "SIGSTOP", "cut off"])
def test_a_peer_is_lost_in_the_middle_of_a_burst(plane, start_peers, fault):
    with FaultyProxy(plane) as proxy:
        lost, *others = start_peers(first=proxy.kubeconfig())
        before = holders(plane)
        writes = proxy.hold(writes_a_pod, 6)  # Its zone alone needs twelve.
        plane.create_all(wave("early"))
        writes.wait()
        assert len(wait_until_bound(plane, 3)) < 36
        if fault == "cut off":
            writes.matches = lambda _: True
            proxy.silenced.set()
        elif fault == "SIGSTOP":
            lost.child.send_signal(signal.SIGSTOP)
        else:
            lost.kill()
        plane.create_all(wave("late"))

        # Two pods of each living home need nothing of the lost peer's, and are bound before it is replaced.
        living = [team for team in TEAMS if before[home_of(team)] != before["global"]]
        assert 0 < len(living) < len(TEAMS)

        def have_gone_on():
            bound = Counter(name.split("-late")[0] for name, where in placements(plane).items() if where)
            return all(bound[team] == 2 for team in living)

        wait_until(have_gone_on, "the pods of the living homes", interval=0.1)
        assert holders(plane) == before

        wait_until_shared(plane, 2, 3)
        sent = len(proxy.requests)
        if fault != "SIGKILL":
            writes.release(503)
            proxy.silenced.clear()
            lost.child.send_signal(signal.SIGCONT)
            lost.wait_for_log("no longer a peer")
        assert_both_waves_settle(plane)
        assert total(others, "retracted") > 0
        if fault != "SIGKILL":
            wait_until_shared(plane, 3, 3)
            until_it_rejoined = proxy.requests[sent:][: [r[:4] for r in proxy.requests[sent:]].index("POST")]
            assert [request for request in until_it_rejoined if "/pods/" in request] == []


def test_a_peer_joins_and_another_leaves_in_the_middle_of_a_burst(plane, serve, start_peers):
    with FaultyProxy(plane) as proxy:
        first, _ = start_peers(count=2, first=proxy.kubeconfig())
        early = proxy.hold(is_binding, 3)
        plane.create_all(wave("early"))
        early.wait()
        newcomer = serve(*PEERS)
        wait_until(lambda: len(members(plane)) == 3, "the newcomer to join")
        assert not all(placements(plane).values())
        early.release()
        wait_until_shared(plane, 3, 3)
        late = proxy.hold(lambda request: is_binding(request) and "-late-" in request.path, 3)
        plane.create_all(wave("late"))
        late.wait()
        first.child.send_signal(signal.SIGTERM)
        late.release()
        assert_both_waves_settle(plane)
        assert first.child.wait(30) == 0
    assert "left the peers" in first.log.read_text()
    wait_until(lambda: newcomer.metric('berth_peer_duties{kind="home"}') == 16, "its share in the metrics")


def test_homes_that_race_for_the_last_room_overfill_nothing(plane, start_peers):
    peers = start_peers()
    for peer in peers:
        peer.child.send_signal(signal.SIGSTOP)
    pods = [inside(team, pod(f"{team}-{i}", "4")) for team in TEAMS for i in range(3)]
    plane.create_all(pods)
    for peer in peers:
        peer.child.send_signal(signal.SIGCONT)
    wait_until_bound(plane, 18)
    for one in pods:
        condition(plane, one)
    assert Counter(placements(plane).values()) == dict.fromkeys(NODES, 3) | {None: 18}
    assert total(peers, "refused") > 0


def test_a_peer_takes_a_node_of_its_own_where_the_best_nodes_tie(plane, start_peers):
    peers = start_peers()
    weightless = [{"name": "main", "image": "example.com/main:1", "resources": {"requests": {"cpu": 0, "memory": 0}}}]
    plane.create_all(inside(team, pod(f"{team}-idle", containers=weightless)) for team in TEAMS)
    wait_until_bound(plane, len(TEAMS))
    assert total(peers, "proposed") == 0


def test_a_rule_across_namespaces_goes_through_the_global_peer(plane, start_peers):
    start_peers()
    plane.request("PATCH", "/api/v1/nodes/c0", {"metadata": {"labels": {"rack": "2"}}})
    for name in ["a0", "b0"]:
        plane.request("PATCH", f"/api/v1/nodes/{name}", {"metadata": {"labels": {"rack": "1"}}})
    affinity = apart("db", "rack")
    affinity["podAntiAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"][0]["namespaces"] = TEAMS[:6]
    on_a_rack = {"nodeSelectorTerms": [{"matchExpressions": [{"key": "rack", "operator": "Exists"}]}]}
    affinity["nodeAffinity"] = {"requiredDuringSchedulingIgnoredDuringExecution": on_a_rack}
    pods = [inside(team, pod(team, labels={"app": "db"}, affinity=affinity)) for team in TEAMS[:6]]
    plane.create_all(pods)
    wait_until_bound(plane, 2)
    for one in pods:
        condition(plane, one)
    assert sorted(filter(None, placements(plane).values())) in (["a0", "c0"], ["b0", "c0"])
    now = holders(plane)
    assert {now[home_of(team)] for team in TEAMS[:6]} == {now["global"]}


def test_a_pod_of_any_home_preempts_in_any_partition(plane, start_peers):
    plane.create_all(pod(f"low-{name}", "12", nodeName=name, terminationGracePeriodSeconds=0) for name in NODES)
    urgent = {"apiVersion": "scheduling.k8s.io/v1", "kind": "PriorityClass", "metadata": {"name": "peers"}, "value": 9}
    plane.create(urgent)
    start_peers()
    pods = [plane.create(inside(team, pod(team, "12", priorityClassName="peers"))) for team in TEAMS[:5]]
    assert len({node_of(plane, one) for one in pods}) == 5
    assert len([name for name in placements(plane) if name.startswith("low")]) == 1
    plane.delete(urgent)


def test_gangs_across_partitions_start_whole_or_not_at_all(policy_plane, start_peers, tmp_path):
    plane = policy_plane
    peers = start_peers(*write_config(tmp_path, Coscheduling={}))
    items = [inside(team, item) for team in TEAMS[:6] for item in gang(team, 5, cpu="6")]
    plane.create_all(item for item in items if item["kind"] == "Pod")
    plane.create_all(item for item in items if item["kind"] != "Pod")
    where = wait_until_bound(plane, 10)
    assert sorted(Counter(name.split("-")[0] for name in where).values()) == [5, 5]
    assert total(peers, "accepted") >= 10


def test_a_volume_is_prepared_by_the_home_and_the_pod_bound_by_the_holder(plane, start_peers):
    start_peers()
    plane.create(storage_class("local"))
    volume = plane.create(local_volume("disk", "c1", "1Gi") | {"status": {"phase": "Available"}})
    data = plane.create(claim("data", "local", "1Gi"))
    user = plane.create(pod("user", volumes=[{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]))
    wait_until(lambda: plane.get(volume)["spec"].get("claimRef"), "the volume to be reserved")
    assert placements(plane) == {"user": None}
    completed = {"annotations": {"pv.kubernetes.io/bind-completed": "yes"}}
    plane.request("PATCH", path_of(data), {"metadata": completed, "spec": {"volumeName": "disk"}})
    assert node_of(plane, user) == "c1"
    assert wait_until(lambda: events(plane, user, "Scheduled"), "its event")


def test_a_forged_proposal_is_checked_like_any_other(plane, start_peers):
    start_peers()
    huge = plane.create(pod("huge", "13"))
    condition(plane, huge)
    forged = json.dumps({"uid": huge["metadata"]["uid"], "node": "a0", "stage": "accepted", "round": "r", "of": 1})
    plane.request("PATCH", path_of(huge), {"metadata": {"annotations": {"berth.dev/proposal": forged}}})

    def answer():
        return json.loads(plane.get(huge)["metadata"]["annotations"]["berth.dev/proposal"]).get("reason")

    assert wait_until(answer, "the refusal") == "Insufficient cpu"
    assert placements(plane) == {"huge": None}


def test_peers_stand_by_until_a_leader_has_gone(plane, serve, zones):
    leader = serve("--leader-elect")
    leader.wait_for_log("scheduling:")
    serve(*PEERS).wait_for_log("leads alone")
    assert list(holders(plane)) == ["global"]
    leader.child.send_signal(signal.SIGTERM)
    assert leader.child.wait(30) == 0
    wait_until_shared(plane, 1, 3)
    node_of(plane, plane.create(pod("after")))


def test_a_leader_binds_nothing_while_a_peer_may_still_write(plane, serve, start_peers):
    """As when an upgrade turns peers off: one has left, and the other has lost its rights, and so sees no leader."""
    with FaultyProxy(plane) as proxy:
        (first,) = start_peers(count=1)
        last = serve(*PEERS, kubeconfig=proxy.kubeconfig())
        wait_until_shared(plane, 2, 3)
        leader = serve(*PEERS[1:])
        proxy.fault = lambda request: 403 if "/leases" in request.path else None
        first.child.send_signal(signal.SIGTERM)
        assert first.child.wait(30) == 0
        leader.wait_for_log("leading, under")
        assert "no longer a peer" in last.log.read_text()
        node_of(plane, plane.create(pod("after")))
    leader.child.send_signal(signal.SIGTERM)
    assert leader.child.wait(30) == 0
    successor = serve(*PEERS[1:])
    successor.wait_for_log("leading, under")
    assert "waiting for the last peers" not in successor.log.read_text()


def test_the_manuals_command_shows_who_has_what(plane, start_peers):
    start_peers()
    (command,) = commands_of("peers.md")
    shown = dict(line.split() for line in run(plane, command).stdout.splitlines())
    assert shown["partition/b"] == holders(plane)["partition/b"]


def test_a_peer_with_only_the_stock_rights_says_so_and_takes_no_lease(plane, serve):
    serve(*PEERS).wait_for_log('cannot delete resource "leases"')
    assert holders(plane) == {}


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--peers", "--shadow"], "a shadow binds nothing"),
        (["--peers", "--leader-elect=false"], "leader election is turned off"),
        (["--peers", "--partition-label=a b"], '"a b" is not a label key'),
        (["--peers", "--leader-elect-resource-name=" + "x" * 64], "at most 63 characters"),
        (["--partition-label=rack"], "requires --peers"),
    ],
)
def test_what_cannot_work_is_refused_at_the_start(flags, cause):
    done = berth("serve", *flags)
    assert (done.returncode, cause in done.stderr) == (2, True), done.stderr
