"""Inject faults and input levels into a running `dvidia box`, through its dashboard port."""

import socket
from collections.abc import Iterable, Mapping
from ipaddress import IPv4Address

from dvidia_core.errors import InputError
from dvidia_sim.ur.box.dashboard import INJECT, INJECTED, PORT
from dvidia_sim.ur.box.faults import parse_fault

_TIMEOUT_S = 5.0


def set_inputs(
    host: str = "127.0.0.1",
    *,
    digital: Mapping[int, bool] | None = None,
    voltage_v: Mapping[int, float] | None = None,
    current_a: Mapping[int, float] | None = None,
) -> None:
    """Drive the inputs of a running `dvidia box`. They keep their levels until set again.

    Args:
        host: The box's IPv4 address.
        digital: Levels by pin: 0 to 7 standard, 8 to 15 configurable, 16 and 17 on the tool.
        voltage_v: From 0 to 10 V, by analog pin: 0 on the box, 2 and 3 on the tool.
        current_a: From 0 to 0.02 A, by analog pin.

    Raises:
        InputError: A pin or level is out of range, or no box answers at `host`.
    """
    levels = [f"digital_input_{pin}={int(high)}" for pin, high in (digital or {}).items()]
    levels += [f"voltage_input_{pin}={value}" for pin, value in (voltage_v or {}).items()]
    levels += [f"current_input_{pin}={value}" for pin, value in (current_a or {}).items()]
    inject(host, levels)


def inject(host: str, faults: Iterable[str]) -> None:
    """Send the faults to the box, but only if all of them are well formed."""
    faults = list(faults)
    for fault in faults:
        parse_fault(fault)
    try:
        with socket.create_connection((str(parse_address(host)), PORT), _TIMEOUT_S) as connection:
            replies = connection.makefile(errors="replace")
            replies.readline(200)  # The greeting.
            for fault in faults:
                connection.sendall(f"{INJECT}{''.join(fault.split())}\n".encode())
                if (reply := replies.readline(200).strip()) != INJECTED:
                    raise InputError(host, f"answers {reply!r}", "check that it is a dvidia box")
    except OSError as error:
        cause = f"has no dashboard ({error.strerror or error})"
        raise InputError(host, cause, "start dvidia box, or give its --host") from None


def parse_address(host: str) -> IPv4Address:
    try:
        return IPv4Address("127.0.0.1" if host == "localhost" else host)
    except ValueError:
        raise InputError(host, "is not an IPv4 address", "write it like 127.0.0.2") from None
