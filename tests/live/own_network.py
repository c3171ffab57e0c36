"""Runs a command in the network namespace that this was started in, after handing out sockets that belong to it.

    unshare --map-root-user --net own_network.py NETWORK CHANNEL PORT COMMAND...

CHANNEL is the descriptor of a Unix socket. It gets a listener on PORT of loopback, and a socket of each family.
"""

import ctypes
import errno
import fcntl
import os
import platform
import socket
import struct
import sys
from pathlib import Path


def bring_up_loopback():
    set_flags, up = 0x8914, 1
    with socket.socket() as any_socket:
        fcntl.ioctl(any_socket, set_flags, struct.pack("16sh22x", b"lo", up))


def remove_ipv6():
    """As after booting with ipv6.disable=1, which no namespace can do: a seccomp filter fails each such socket()."""
    load, jump_if_equal, give = 0x20, 0x15, 0x06
    steps = [
        (load, 0, 0, 0),  # The number of the system call.
        (jump_if_equal, 0, 3, {"x86_64": 41, "aarch64": 198}[platform.machine()]),
        (load, 0, 0, 16),  # Its first argument.
        (jump_if_equal, 0, 1, socket.AF_INET6),
        (give, 0, 0, 0x00050000 | errno.EAFNOSUPPORT),
        (give, 0, 0, 0x7FFF0000),  # Allowed.
    ]
    program = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
    set_seccomp, by_filter = 22, ctypes.c_ulong(2)
    assert (
        ctypes.CDLL(None).prctl(set_seccomp, by_filter, struct.pack("HP", len(steps), ctypes.addressof(program))) == 0
    )


def main(network, channel, port, *command):
    bring_up_loopback()
    sockets = [socket.create_server(("127.0.0.1", int(port))), socket.socket(), socket.socket(socket.AF_INET6)]
    socket.send_fds(socket.socket(fileno=int(channel)), [b"."], [one.fileno() for one in sockets])
    if network == "dual-stack":  # With the least helpful default for a socket of IPv6.
        Path("/proc/sys/net/ipv6/bindv6only").write_text("1")
    elif network == "ipv6-disabled":
        Path("/proc/sys/net/ipv6/conf/all/disable_ipv6").write_text("1")
    else:
        remove_ipv6()
    os.execv(command[0], command)


if __name__ == "__main__":
    main(*sys.argv[1:])
