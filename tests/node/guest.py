"""A machine under QEMU's software emulation, with eight CPUs in two NUMA zones. tests/node/guest has its own files.

Its network is closed, but for one way out to the test's API server, and one way in, from loopback to its sshd.
"""

import contextlib
import functools
import re
import socketserver
import subprocess
import threading
from pathlib import Path

from control_plane import ROOT, Process, free_port, wait_until

ADDRESS, API_ADDRESS = "192.0.2.100", "192.0.2.1"


@functools.cache
def base_files():
    return Path(subprocess.check_output([ROOT / "scripts" / "find-guest"], text=True).strip())


def clock_kilohertz():
    """Told to the guest's kernel, since measuring it under emulation can hang the boot."""
    return int(1000 * float(re.search(r"cpu MHz\s*: (\S+)", Path("/proc/cpuinfo").read_text())[1]))


class Guest:
    """What is in `files` when it boots, it has in /test."""

    def __init__(self, folder):
        self.folder, self.files, self.port = folder, folder / "files", free_port()
        self.files.mkdir(parents=True)
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / "id"], check=True)
        (self.files / "id.pub").write_text((folder / "id.pub").read_text())
        options = {"IdentityFile": folder / "id", "IdentitiesOnly": "yes", "UserKnownHostsFile": folder / "known_hosts"}
        options |= {"StrictHostKeyChecking": "accept-new", "ControlPath": folder / "ssh.sock", "LogLevel": "ERROR"}
        options |= {"StreamLocalBindUnlink": "yes", "KexAlgorithms": "curve25519-sha256", "BatchMode": "yes"}
        self.ssh = ["ssh", "-F", "none", "-p", str(self.port), *(f"-o{key}={value}" for key, value in options.items())]
        self.ssh += ["root@127.0.0.1"]

    def machine_flags(self, api_port):
        kernel = "root=/dev/nvme0n1 rootwait rw init=/usr/local/bin/first maxcpus=1 console=ttyS0 loglevel=5 panic=1"
        kernel += " net.ifnames=0 mitigations=off nowatchdog cryptomgr.notests tsc=reliable no_timer_check"
        kernel += f" tsc_early_khz={clock_kilohertz()} lpj={4 * clock_kilohertz()}"
        network = "user,id=net,restrict=on,ipv6=off,net=192.0.2.0/24,host=192.0.2.254,dns=192.0.2.253"
        network += f",dhcpstart={ADDRESS},hostfwd=tcp:127.0.0.1:{self.port}-{ADDRESS}:22"
        network += f",guestfwd=tcp:{API_ADDRESS}:443-cmd:/usr/bin/socat STDIO TCP:127.0.0.1:{api_port}"
        # The cores of a socket must be a power of two, or it hangs.
        flags = ["-accel", "tcg,thread=multi", "-machine", "q35,hpet=off", "-cpu", "Nehalem", "-m", "4G"]
        flags += ["-smp", "8,sockets=2,cores=2,threads=2", "-nodefaults", "-display", "none", "-no-reboot"]
        flags += ["-serial", f"file:{self.folder}/console.log", "-kernel", base_files() / "vmlinuz", "-append", kernel]
        flags += ["-netdev", network, "-device", "virtio-net-pci,netdev=net,romfile=", "-device", "nvme,serial=1"]
        for zone, disk in enumerate([base_files() / "disk.img", self.folder / "files.img"]):
            flags += ["-object", f"memory-backend-ram,id=ram{zone},size=2G"]
            flags += ["-numa", f"node,nodeid={zone},memdev=ram{zone}", "-numa", f"cpu,node-id={zone},socket-id={zone}"]
            flags += ["-drive", f"file={disk},format=raw,if=none,id=disk{zone},snapshot=on"]
            flags += ["-device", f"nvme-ns,drive=disk{zone},nsid={zone + 1}"]
        return [*flags, "-numa", "dist,src=0,dst=1,val=21"]

    @contextlib.contextmanager
    def booted(self, api_port):
        disk = ["/sbin/mke2fs", "-q", "-t", "ext4", "-E", "lazy_itable_init=0", "-d", self.files]
        subprocess.run([*disk, self.folder / "files.img", "400M"], check=True, stdout=subprocess.DEVNULL)
        with Process(["qemu-system-x86_64", *self.machine_flags(api_port)], self.folder / "qemu.log") as machine:

            def answers():
                assert machine.child.poll() is None, machine.log.read_text()
                return subprocess.run([*self.ssh, "-oConnectTimeout=10", "true"], capture_output=True).returncode == 0

            wait_until(answers, f"the guest to boot; see {self.folder}/console.log", 900, 2)
            with Process([*self.ssh, "-M", "-N"], self.folder / "ssh.log"), self.tunnel():
                wait_until((self.folder / "ssh.sock").exists, "the connection that all others share", 300)
                yield self

    def run(self, script, given=""):
        done = subprocess.run([*self.ssh, script], input=given, capture_output=True, text=True, timeout=600)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def write(self, path, text):
        self.run(f"mkdir -p {Path(path).parent} && cat >/tmp/new && mv /tmp/new {path}", text)

    @contextlib.contextmanager
    def forwarding(self, *route):
        subprocess.run([*self.ssh, "-O", "forward", *route], check=True)
        try:
            yield
        finally:
            subprocess.run([*self.ssh, "-O", "cancel", *route], check=True)

    @contextlib.contextmanager
    def tunnel(self):
        """An HTTP CONNECT proxy into the guest, by which the API server reaches the kubelet and the webhook."""
        ssh = self.ssh

        class Connect(socketserver.StreamRequestHandler):
            rbufsize = 0

            def handle(self):
                target = self.rfile.readline().split()[1].decode()
                while self.rfile.readline().strip():
                    pass
                self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
                subprocess.run([*ssh, "-W", target], stdin=self.request, stdout=self.request, stderr=subprocess.DEVNULL)

        with socketserver.ThreadingUnixStreamServer(str(self.folder / "tunnel.sock"), Connect) as server:
            server.daemon_threads = True
            threading.Thread(target=server.serve_forever, daemon=True).start()
            try:
                yield
            finally:
                server.shutdown()
