import json
import re
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_the_documented_walk_through(dvidia, tmp_path):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    script = re.search(r"```sh\n(.*?)```", (ROOT / "docs/releasing.md").read_text(), re.S)[1]
    for line in filter(None, script.splitlines()):
        command, _, outcome = line.partition("  # ")
        code, printed, said = dvidia(*command.split()[1:])
        assert code == bool(outcome), printed + said
        assert not outcome or f"Outcome: {outcome}." in printed

    def result(path):
        return json.loads((tmp_path / "out" / path).read_text())

    first, second = (result(f"{name}/gate.json") for name in ("first", "gate"))
    exceeded = {row["name"] for row in first["criteria"] if row["status"] == "exceeded"}
    assert exceeded == {"policy.force_n", "policy.stopped_share"}
    assert result("careless/report.json")["success"]["rate"] == 1
    assert [second["budgets"][key] for key in ("policy", "drills")] == ["met", "met"]
    assert len(result("drills/drills.json")["drills"]) == 7
    for row in second["criteria"]:
        if row["name"].startswith(("trajectory.", "contact.")):
            assert (row["status"], row["says"].endswith("is synthetic")) == ("inadmissible", True)
    assert result("skill/bundle.json")["evidence"]["states"]["measured"] is False
