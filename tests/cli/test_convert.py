"""What convert keeps of a service's data, secrets and confinement, and what it refuses."""

import base64
import json

import pytest
import yaml
from control_plane import ROOT
from objects import berth, node

CANARY = "made-up-canary"
STATEFUL = ROOT / "tests" / "cli" / "compose" / "stateful" / "compose.yaml"


@pytest.fixture
def write(tmp_path):
    """Writes a Compose file, and a .env in which PASSWORD is the canary. Each service is given an image."""

    def run(services, **sections):
        content = {"services": {name: {"image": "app:1"} | one for name, one in services.items()}} | sections
        (tmp_path / "compose.yaml").write_text(yaml.safe_dump(content))
        (tmp_path / ".env").write_text(f"PASSWORD={CANARY}\nEMPTY=\n")
        return tmp_path / "compose.yaml"

    return run


def convert(path):
    done = berth("convert", "-f", path, "-o", "json", environment={})
    assert done.returncode == 0, done.stderr
    made = {(item["kind"], item["metadata"]["name"]): item for item in json.loads(done.stdout)["items"]}
    assert CANARY not in done.stderr + json.dumps([item for item in made.values() if item["kind"] != "Secret"])
    return made


def pod_spec(workload):
    return workload["spec"]["template"]["spec"]


def container(workload):
    return pod_spec(workload)["containers"][0]


def mounts(workload):
    """The source of each path."""
    sources = {volume.pop("name"): volume for volume in json.loads(json.dumps(pod_spec(workload)["volumes"]))}
    return {one["mountPath"]: sources[one["name"]] for one in container(workload)["volumeMounts"]}


def claim(name):
    return {"persistentVolumeClaim": {"claimName": name}}


def test_volumes_of_each_type(write):
    volumes = ["pg_data:/data", "/cache", "/etc/ssl:/ssl:ro", "old:/old"]
    volumes += [{"type": "volume", "source": "pg_data", "target": "/wal", "volume": {"subpath": "wal"}}]
    declared = {"pg_data": {"x-size": "50g"}, "old": {"external": True, "name": "legacy"}}
    made = convert(write({"db": {"volumes": volumes, "tmpfs": "/run:size=8m", "shm_size": "1g"}}, volumes=declared))
    db = made["Deployment", "db"]
    assert mounts(db) == {
        "/data": claim("pg-data"),
        "/wal": claim("pg-data"),
        "/cache": claim("db-cache"),
        "/old": claim("legacy"),
        "/ssl": {"hostPath": {"path": "/etc/ssl"}},
        "/run": {"emptyDir": {"medium": "Memory", "sizeLimit": "8Mi"}},
        "/dev/shm": {"emptyDir": {"medium": "Memory", "sizeLimit": "1Gi"}},
    }
    assert (len(pod_spec(db)["volumes"]), db["spec"]["strategy"]) == (6, {"type": "Recreate"})
    assert [one["mountPath"] for one in container(db)["volumeMounts"] if one.get("readOnly")] == ["/ssl"]
    claims = {name: item["spec"] for (kind, name), item in made.items() if kind == "PersistentVolumeClaim"}
    assert claims == {
        name: {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": size}}}
        for name, size in [("pg-data", "50Gi"), ("db-cache", "10Gi")]
    }


@pytest.mark.parametrize(
    "services",
    [{"a": {"volumes": ["data:/d"]}, "b": {"volumes": ["data:/d:ro"]}}, {"a": {"volumes": ["data:/d"], "scale": 2}}],
)
def test_a_volume_that_several_pods_mount_is_one_shared_claim(write, services):
    made = convert(write(services, volumes={"data": None}))
    assert made["PersistentVolumeClaim", "data"]["spec"]["accessModes"] == ["ReadWriteMany"]


def test_a_pinned_service_may_write_to_its_node(write):
    pinned = {"volumes": ["/srv/pg:/data"], "deploy": {"placement": {"constraints": ["node.hostname == n1"]}}}
    assert mounts(convert(write({"db": pinned}))["Deployment", "db"]) == {"/data": {"hostPath": {"path": "/srv/pg"}}}


def environment(made, name):
    """As the container would see it, and which of its names come from a Secret."""
    values, hidden = {}, set()
    for one in container(made["Deployment", name])["env"]:
        if reference := one.get("valueFrom", {}).get("secretKeyRef"):
            hidden.add(one["name"])
            values[one["name"]] = made["Secret", reference["name"]]["stringData"][reference["key"]]
        else:
            values[one["name"]] = one["value"]
    return values, hidden


def test_values_from_outside_the_file_go_by_a_secret(write, tmp_path):
    (tmp_path / "app.env").write_text(f"FROM_FILE={CANARY}\nMODE=overridden\nDERIVED=${{PASSWORD}}!\n")
    variables = ["URL=pg://u:${PASSWORD}@db", "PASSWORD", "MODE=plain", "LEVEL=${UNSET:-info}", "NONE=$EMPTY"]
    variables += ["FALLBACK=${UNSET:-$PASSWORD}", "ROOT_PASSWORD=written", "odd name=${PASSWORD:?}"]
    files = ["app.env", {"path": "absent.env", "required": False}]
    values, hidden = environment(convert(write({"web": {"environment": variables, "env_file": files}})), "web")
    plain = {"MODE": "plain", "LEVEL": "info", "NONE": ""}
    secret = dict.fromkeys(["FROM_FILE", "PASSWORD", "FALLBACK", "odd name"], CANARY)
    secret |= {"URL": f"pg://u:{CANARY}@db", "DERIVED": f"{CANARY}!", "ROOT_PASSWORD": "written"}
    assert (values, hidden) == (plain | secret, set(secret))


@pytest.mark.parametrize("command", ["serve --pass=${PASSWORD} -v", ["serve", "--pass=$PASSWORD", "-v"]])
@pytest.mark.parametrize(("key", "field"), [("command", "args"), ("entrypoint", "command")])
def test_a_variable_in_a_command_is_expanded_by_the_kubelet(write, command, key, field):
    made = convert(write({"web": {key: command}}))
    assert container(made["Deployment", "web"])[field] == ["serve", "$(COMPOSE_ARG_1)", "-v"]
    assert environment(made, "web")[0] == {"COMPOSE_ARG_1": f"--pass={CANARY}"}


def test_a_label_with_a_variable_is_left_out(write):
    labels = {"auth": "admin:${PASSWORD}", "team": "shop"}
    path = write({"web": {"labels": labels, "annotations": labels, "deploy": {"labels": ["other=$PASSWORD"]}}})
    assert convert(path)["Deployment", "web"]["spec"]["template"]["metadata"]["annotations"] == {"team": "shop"}
    assert "labels.auth: dropped" in berth("convert", "-f", path).stderr


def test_secrets_configs_and_single_files_are_mounted(write, tmp_path):
    (tmp_path / "key.der").write_bytes(b"\xff\x00")
    (tmp_path / "site.conf").write_text(CANARY)
    service = {"secrets": ["key", {"source": "db_pass", "target": "pass", "mode": 0o400}, "kept"]}
    service |= {"configs": ["motd", {"source": "dsn", "target": "/etc/dsn"}], "volumes": ["./site.conf:/site.conf:ro"]}
    secrets = {"key": {"file": "key.der"}, "db_pass": {"environment": "PASSWORD"}, "kept": {"external": True}}
    configs = {"motd": {"content": "hello"}, "dsn": {"content": "pass=${PASSWORD}"}}
    made = convert(write({"web": service}, secrets=secrets, configs=configs))
    found = mounts(made["Deployment", "web"])
    assert {path: one["secret"]["secretName"] for path, one in found.items() if "secret" in one} == {
        "/run/secrets/key": "key",
        "/run/secrets/pass": "db-pass",
        "/run/secrets/kept": "kept",
        "/etc/dsn": "dsn",
        "/site.conf": "file-site-conf",
    }
    assert (found["/motd"]["configMap"]["name"], made["ConfigMap", "motd"]["data"]) == ("motd", {"motd": "hello"})
    assert found["/run/secrets/pass"]["secret"]["defaultMode"] == 0o400
    assert base64.b64decode(made["Secret", "key"]["data"]["key"]) == b"\xff\x00"
    assert (made["Secret", "db-pass"]["stringData"], ("Secret", "kept") in made) == ({"db-pass": CANARY}, False)


AWAITS = {"depends_on": {"task": {"condition": "service_completed_successfully"}}}


@pytest.mark.parametrize(
    ("task", "other", "job"),
    [
        ({}, AWAITS, ("Never", 0)),
        ({"restart": "no"}, {}, ("Never", 0)),
        ({"restart": "on-failure:3"}, {}, ("OnFailure", 3)),
        ({"deploy": {"restart_policy": {"condition": "none"}}, "expose": [80]}, {}, ("Never", 0)),
        ({"deploy": {"restart_policy": {"condition": "on-failure", "max_attempts": 2}}}, {}, ("OnFailure", 2)),
        ({"deploy": {"mode": "replicated-job"}}, {}, ("OnFailure", None)),
        ({}, {"depends_on": ["task"]}, None),
        ({"restart": "on-failure"}, {"depends_on": ["task"]}, None),
        ({"restart": "no", "healthcheck": {"test": "true"}}, {}, None),
        ({"restart": "no", "volumes": ["/data"]}, {"depends_on": ["task"]}, None),
        ({"restart": "unless-stopped"}, {}, None),
        ({"restart": "on-failure", "ports": ["80:80"]}, {}, None),
        ({"restart": "no"}, {"depends_on": {"task": {"condition": "service_healthy"}}}, None),
    ],
)
def test_a_service_that_runs_once_is_a_job(write, task, other, job):
    made = convert(write({"task": task, "web": other}))
    found = made.get(("Job", "task"))
    assert (found and (pod_spec(found)["restartPolicy"], found["spec"].get("backoffLimit"))) == job
    assert (("Deployment", "task") in made) == (job is None)


def test_a_guess_at_the_kind_and_an_override_file_are_said(write):
    path = write({"task": {"restart": "no"}, "web": {"restart": "on-failure", "expose": [80]}})
    path.with_name("compose.override.yaml").write_text("services: {}")
    said = berth("convert", "-f", path).stderr
    assert [text in said for text in ["becomes a Job", "to be a server", "compose.override.yaml: is not read"]] == [
        True
    ] * 3


def test_a_password_in_a_url_goes_into_the_secret(write):
    made = convert(write({"web": {"environment": {"DATABASE_URL": f"postgres://u:{CANARY}@db/x"}}}))
    assert (CANARY in json.dumps(made["Deployment", "web"]), CANARY in json.dumps(made["Secret", "web-env"])) == (
        False,
        True,
    )


def test_a_private_secret_can_be_read_by_the_user_it_is_for(write):
    service = {"user": "1000", "secrets": [{"source": "key", "mode": 0o400}]}
    made = convert(write({"web": service}, secrets={"key": {"environment": "PASSWORD"}}))
    assert pod_spec(made["Deployment", "web"])["securityContext"]["fsGroup"] == 1000


def test_a_misspelt_key_is_refused(write):
    done = berth("convert", "-f", write({"db": {"volume": ["data:/data"]}}))
    assert (done.returncode, 'did you mean "volumes"?' in done.stderr) == (2, True)


FILTERED = {"seccompProfile": {"type": "RuntimeDefault"}}


@pytest.mark.parametrize(
    ("service", "context"),
    [
        ({}, FILTERED),
        ({"user": "nobody"}, FILTERED | {"runAsUser": 65534, "runAsNonRoot": True}),
        ({"user": "root:20"}, FILTERED | {"runAsUser": 0, "runAsGroup": 20}),
        ({"privileged": True}, {"privileged": True}),
        ({"read_only": True}, FILTERED | {"readOnlyRootFilesystem": True}),
        (
            {"cap_drop": ["all"], "cap_add": ["cap_chown"]},
            FILTERED | {"capabilities": {"drop": ["ALL"], "add": ["CHOWN"]}},
        ),
        ({"security_opt": ["no-new-privileges:true"]}, FILTERED | {"allowPrivilegeEscalation": False}),
        ({"security_opt": ["seccomp=unconfined"]}, {"seccompProfile": {"type": "Unconfined"}}),
        ({"security_opt": ["label:level:s0:c1"]}, FILTERED | {"seLinuxOptions": {"level": "s0:c1"}}),
        (
            {"security_opt": ["apparmor=strict"]},
            FILTERED | {"appArmorProfile": {"type": "Localhost", "localhostProfile": "strict"}},
        ),
    ],
)
def test_confinement_is_kept(write, service, context):
    web = convert(write({"web": service}))["Deployment", "web"]
    assert (container(web)["securityContext"], pod_spec(web)["automountServiceAccountToken"]) == (context, False)


def test_a_user_can_write_to_its_claim_and_has_time_to_stop():
    db = pod_spec(convert(STATEFUL)["Deployment", "db"])
    assert db["securityContext"] == {"fsGroup": 999, "fsGroupChangePolicy": "OnRootMismatch", "supplementalGroups": [4]}
    assert db["terminationGracePeriodSeconds"] == 90


def test_networks_become_policies_that_come_before_the_pods():
    def peers(*names):
        return [{"podSelector": {"matchExpressions": [{"key": "app", "operator": "In", "values": list(names)}]}}]

    made = convert(STATEFUL)
    policies = {name: item["spec"] for (kind, name), item in made.items() if kind == "NetworkPolicy"}
    assert policies.keys() == {"db", "migrate", "proxy", "sandbox"}
    assert policies["sandbox"] == {
        "podSelector": {"matchLabels": {"app": "sandbox"}},
        "policyTypes": ["Ingress", "Egress"],
    }
    inside, dns = policies["db"]["egress"]
    assert [inside["to"]] == [rule["from"] for rule in policies["db"]["ingress"]] == [peers("api", "db", "migrate")]
    assert {port["port"] for port in dns["ports"]} == {53}
    assert (policies["proxy"]["policyTypes"], policies["proxy"]["ingress"]) == (
        ["Ingress"],
        [{"from": peers("api", "proxy")}, {"ports": [{"port": 80, "protocol": "TCP"}]}],
    )
    assert [name for kind, name in made if name.endswith("-published")] == ["proxy-published"]
    assert list(made).index(("NetworkPolicy", "sandbox")) < list(made).index(("Deployment", "proxy"))


def test_an_internal_default_network_has_no_way_out(write):
    made = convert(write({"web": {}}, networks={"default": {"internal": True}}))
    assert made["NetworkPolicy", "web"]["spec"]["policyTypes"] == ["Ingress", "Egress"]


NFS = {"driver_opts": {"type": "nfs", "o": "addr=10.0.0.1", "device": ":/data"}}


@pytest.mark.parametrize(
    ("service", "cause"),
    [
        ({"user": "postgres"}, 'the number that "postgres" has in the image'),
        ({"group_add": ["audio"]}, "only by its number"),
        ({"security_opt": ["seccomp=profile.json"]}, "only from the node"),
        ({"security_opt": ["no-new-privileges"], "privileged": True}, "together with no-new-privileges"),
        ({"runtime": "runsc"}, "may be a sandbox"),
        ({"network_mode": "service:vpn"}, "cannot use another's network"),
        ({"networks": ["typo"]}, '"typo" is not declared'),
        ({"volumes": ["./data:/data"]}, "no node has this path"),
        ({"volumes": [".:/src:ro"]}, "only a single file"),
        ({"volumes": ["/srv/pg:/data"]}, "leave this data behind"),
        ({"volumes": ["/var/run/docker.sock:/var/run/docker.sock:ro"]}, "no Docker daemon"),
        ({"volumes": ["nfs:/data"]}, "a new claim would be empty"),
        ({"volumes": ["a_b:/data"], "deploy": {"mode": "global"}}, "each node has its own copy"),
        ({"volumes": ["a_b:/one", "a-b:/two"]}, "would both be the PersistentVolumeClaim a-b"),
        ({"volumes_from": ["other"]}, "cannot borrow"),
        ({"env_file": "absent.env"}, "absent.env is not a file"),
        ({"secrets": ["lost"]}, "lost.txt is not a file"),
        ({"deploy": {"mode": "global", "restart_policy": {"condition": "none"}}}, "would run it for ever"),
    ],
)
def test_what_cannot_be_kept_safe_is_refused_and_can_still_be_planned(write, service, cause):
    volumes, secrets = {"nfs": NFS, "a_b": None, "a-b": None}, {"lost": {"file": "lost.txt"}}
    path = write({"web": service}, volumes=volumes, secrets=secrets)
    done = berth("convert", "-f", path)
    assert (done.returncode, done.stdout, cause in done.stderr) == (2, "", True), done.stderr
    assert berth("plan", "-f", path, "-f", "-", given=[node("n1")]).returncode == 0


def test_a_file_with_volumes_is_planned_without_a_storage_class():
    done = berth("plan", "-f", STATEFUL, "-f", "-", "-o", "json", given=[node("n1")])
    assert (done.returncode, json.loads(done.stdout)["summary"]["placed"]) == (0, 5)


def test_a_snapshot_of_a_compose_file_keeps_no_variable(write):
    path = write({"web": {"environment": ["PASSWORD"], "command": "$PASSWORD", "labels": {"a": "$PASSWORD"}}})
    saved = berth("snapshot", "-f", path).stdout
    assert ("Deployment" in saved, CANARY in saved) == (True, False)
