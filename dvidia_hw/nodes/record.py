"""The node behind `dvidia record`."""

import re
from collections.abc import Callable, Sequence
from importlib import import_module
from pathlib import Path
from typing import Any

from dvidia_hw.errors import InputError
from dvidia_hw.files.recorder import Recorder, sidecar_of
from dvidia_hw.nodes.listening import Listener
from dvidia_hw.nodes.parameters import declare_settings
from dvidia_hw.nodes.session import ros_session
from dvidia_hw.nodes.settings import ControllerSettings
from dvidia_hw.robot import graph
from dvidia_hw.traces.wire import jazzy_types

SAVE_S = 0.5
_TOPICS = (*graph.MEASURED, *graph.MODES, graph.IO_STATES, graph.DESCRIPTION)


def record(
    path: Path,
    say: Callable[[str], None],
    *,
    robot: str | None,
    source_group: str,
    others: Sequence[str],
    duration_s: float,
) -> dict[str, Any]:
    """Until Ctrl-C. Returns the sidecar."""
    silence = InputError("record", "heard no joint states", "start the robot, or check --robot")
    with ros_session("dvidia_record", duration_s, parameters=True) as session:
        if (robot := robot or session.wait_for_robot()) is None:
            raise silence
        declare_settings(
            session.node,
            robot=(robot, "The namespace that is recorded."),
            out=(str(path), "The bag."),
            source_group=(source_group, "The group of recordings that this one belongs to."),
        )
        named = (
            {graph.TF_STATIC: graph.TF_STATIC.under("/")} if graph.TF.under("/") in others else {}
        )
        listener = Listener(session.node, robot, _TOPICS, commands=True, named=named, others=others)
        settings = ControllerSettings(session.node)
        recorder = Recorder(path, robot, source_group, _definition)
        recorder.lost, recorder.parameters, saved_s = listener.lost, settings.found, 0.0
        say(f"Recording {robot} to {path}. Ctrl-C ends it.")
        try:
            for now_s in session.ticks():
                for batch in listener.take():
                    recorder.add(*batch)
                if now_s >= saved_s + SAVE_S:
                    saved_s = now_s
                    recorder.save()
                    settings.ask()
            for batch in listener.take():
                recorder.add(*batch)
            recorder.save(last=True)
        except OSError as error:
            cause = f"cannot be written further ({error.strerror})"
            raise InputError(path, cause, "what it holds so far can be read") from None
    if not recorder.samples:
        path.unlink()
        sidecar_of(path).unlink()
        raise silence
    return recorder.sidecar(complete=True)


def _definition(type_name: str) -> str:
    """The installed one, with all that it uses, since that is what the bytes follow."""
    if type_name in jazzy_types().types:
        return jazzy_types().generate_msgdef(type_name, ros_version=2)[0]
    share_of, texts = import_module("ament_index_python").get_package_share_path, {}
    waiting = [type_name.replace("/msg/", "/")]
    for name in waiting:
        package, _, leaf = name.partition("/")
        texts[name] = (share_of(package) / "msg" / f"{leaf}.msg").read_text(encoding="utf-8")
        used = re.findall(r"^\s*(\w+/)?(?:msg/)?([A-Z]\w*)[\s\[]", texts[name], re.MULTILINE)
        names = (f"{other or f'{package}/'}{kind}" for other, kind in used)
        waiting += [name for name in dict.fromkeys(names) if name not in waiting]
    first, *rest = texts.items()
    return "\n".join([first[1], *(f"{'=' * 80}\nMSG: {name}\n{text}" for name, text in rest)])
