"""The controller manager and the dashboard, as the enforcer uses them."""

import re
import time
from collections.abc import Callable, Sequence
from functools import partial
from importlib import import_module
from math import inf
from typing import Any

from dvidia_hw.ur.controllers import moving_controllers
from dvidia_hw.ur.joints import JOINTS

POLL_S, HURRIED_POLL_S = 0.2, 0.05
SILENCE_S = 2.0
RESEND_S = 0.5  # A request that has no answer by then may have been lost.


def node_prefix(tf_prefix: str | None) -> str:
    """Return a joint prefix in a form that may start the name of a node."""
    return re.sub(r"\W|^(?=\d)", "_", tf_prefix or "", flags=re.ASCII)


class Brakes:
    """Stops one arm. The controllers of other arms on the same manager keep running."""

    def __init__(
        self, node: Any, tf_prefix: str | None, joint_names: Sequence[str] = JOINTS
    ) -> None:
        services = import_module("controller_manager_msgs.srv")
        self._list = node.create_client(
            services.ListControllers, "controller_manager/list_controllers"
        )
        self._switch = node.create_client(
            services.SwitchController, "controller_manager/switch_controller"
        )
        trigger = import_module("std_srvs.srv").Trigger
        self._stop = node.create_client(trigger, "dashboard_client/stop")
        self._own_stop = node.create_client(
            trigger, f"{node_prefix(tf_prefix)}dashboard_client/stop"
        )
        self._tf_prefix, self._joint_names = tf_prefix, joint_names
        self._states: dict[str, str] = {}  # of those that can move the arm
        self._pending: dict[Any, list[tuple[float, Any]]] = {}  # requests, with their times
        self._asked_s = self._answered_s = -inf

    @property
    def moving_controllers(self) -> list[str] | None:
        if time.monotonic() > self._answered_s + SILENCE_S:
            return None
        return [name for name, state in self._states.items() if state == "active"]

    def poll(self, *, hurried: bool) -> None:
        period_s = HURRIED_POLL_S if hurried else POLL_S
        if self._answered_s < self._asked_s:
            period_s = RESEND_S
        if time.monotonic() > self._asked_s + period_s:
            self._ask()

    def refresh(self, serve: Callable[[], None]) -> bool:
        """Ask the manager again, and return whether it answered in time.

        `serve` delivers the node's replies.
        """
        self._ask()
        asked_s = self._asked_s
        while self._answered_s < asked_s and time.monotonic() < asked_s + RESEND_S:
            time.sleep(0.002)
            serve()
        return self._answered_s >= asked_s

    def deactivate_them(self) -> None:
        """Deactivate all that are loaded, since one may have started after we last asked."""
        # Repeats would queue up at a slow manager, and keep it from answering any enforcer.
        sent_s, previous = self._pending.get(self._switch, [(-inf, None)])[-1]
        if time.monotonic() < sent_s + RESEND_S and previous and not previous.done():
            return
        if self._states:
            best_effort = self._switch.srv_type.Request.BEST_EFFORT
            sent = self._call(
                self._switch, deactivate_controllers=[*self._states], strictness=best_effort
            )
            sent.add_done_callback(lambda _: self._ask())

    def stop_program(self) -> None:
        self._call(self._own_stop if self._own_stop.service_is_ready() else self._stop)

    def _ask(self) -> None:
        self._asked_s = time.monotonic()
        self._call(self._list).add_done_callback(partial(self._listed, self._asked_s))

    def _listed(self, asked_s: float, future: Any) -> None:
        """Use an answer even if it is late, but count its age from when it was asked for."""
        if asked_s < self._answered_s:
            return
        loaded = {each.name: each for each in future.result().controller}
        interfaces = {
            name: [*each.required_command_interfaces, *each.claimed_interfaces]
            for name, each in loaded.items()
        }
        moving = moving_controllers(interfaces, self._tf_prefix, self._joint_names)
        self._states = {name: loaded[name].state for name in moving}
        self._answered_s = asked_s

    def _call(self, client: Any, **fields: Any) -> Any:
        """Send a request, and stop waiting for those that are too old to be of use."""
        now_s, pending = time.monotonic(), self._pending.setdefault(client, [])
        while pending and pending[0][0] < now_s - SILENCE_S:
            client.remove_pending_request(pending.pop(0)[1])
        pending.append((now_s, client.call_async(client.srv_type.Request(**fields))))
        return pending[-1][1]
