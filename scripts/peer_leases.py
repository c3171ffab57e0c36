"""What the Leases of `serve --peers` say, under the default lease name."""

from collections import Counter

from control_plane import ControlPlane, wait_until

HOMES = 32


def home_of(namespace: str) -> str:
    """FNV-1a, finished as SplitMix64 is."""
    value = 0xCBF29CE484222325
    for byte in namespace.encode():
        value = (value ^ byte) * 0x100000001B3 % 2**64
    value = (value ^ value >> 30) * 0xBF58476D1CE4E5B9 % 2**64
    value = (value ^ value >> 27) * 0x94D049BB133111EB % 2**64
    return f"home/{(value ^ value >> 31) % HOMES:02}"


def holders(plane: ControlPlane) -> dict[str, str]:
    """By duty: "home/07", "partition/a" or "global"."""
    found = {}
    for lease in plane.items("coordination.k8s.io/v1", "Lease"):
        meta = lease["metadata"]
        duty = "global" if meta["name"] == "kube-scheduler" else meta.get("annotations", {}).get("berth.dev/duty")
        if duty:
            found[duty] = lease["spec"].get("holderIdentity", "")
    return found


def wait_until_shared(plane: ControlPlane, peers: int, partitions: int) -> dict[str, str]:
    """The holders, once that many peers have even shares."""

    def shared() -> dict[str, str] | None:
        found = holders(plane)
        for kind, count in [("home/", HOMES), ("partition/", partitions)]:
            shares = Counter(holder for duty, holder in found.items() if duty.startswith(kind)).values()
            if sum(shares) != count or len(shares) != min(peers, count) or max(shares) - min(shares) > 1:
                return None
        return found

    return wait_until(shared, f"{peers} peers to share the duties out", interval=0.1)
