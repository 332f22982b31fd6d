import socket
import threading
import time
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest
import rtde_server
from rtde_server import RtdeServer

from dvidia_hw import InputError, Signal, Trace
from dvidia_hw.ur.rtde_client import RtdeReader


def test_no_packet_is_lost_however_they_bunch(robot):
    hurried = {s: replace(c, time_s=c.time_s / 200) for s, c in robot.channels.items()}
    server = RtdeServer(replace(robot, channels=hurried))
    with server, closing(RtdeReader(server.host)) as reader:
        chunks = [reader.take()]
        while sum(len(chunk[Signal.POSITION]) for chunk in chunks if chunk.channels) < 1000:
            assert reader.is_connected
            time.sleep(0.02)
            chunks.append(reader.take())
    heard, sent = Trace.join(chunks)[Signal.POSITION], robot[Signal.POSITION].values
    # The first packet only shows whether the controller is synthetic.
    np.testing.assert_array_equal(heard.values, sent[np.arange(1, len(heard) + 1) % len(sent)])
    assert server.requests == set(b"VvOS")


def test_a_field_that_the_controller_lacks_is_named(robot, monkeypatch):
    monkeypatch.setitem(rtde_server.SCALARS, "safety_mode", ("NOT_FOUND", "i", 1))
    with RtdeServer(robot) as server, pytest.raises(InputError, match="has no safety_mode"):
        RtdeReader(server.host)


@pytest.mark.parametrize(
    ("answer", "cause"), [(b"", "hung up"), (b"HTTP/1.1 400", "another protocol")]
)
def test_something_else_on_the_port_is_refused(robot, answer, cause):
    def serve():
        with port.accept()[0] as client:
            client.recv(64)
            client.sendall(answer)

    with socket.create_server((host := RtdeServer(robot).host, 30004)) as port:
        threading.Thread(target=serve, daemon=True).start()
        with pytest.raises(InputError, match=cause):
            RtdeReader(host)
