"""What `score`, `compare` and `export` compare, given their arguments."""

from dataclasses import dataclass
from pathlib import Path

from dvidia_cli import options
from dvidia_core.progress import Progress
from dvidia_fidelity.scoring import sources
from dvidia_fidelity.scoring.score import check_no_twin
from dvidia_fidelity.verdicts.next_steps import Invocation, replay_arguments
from dvidia_hw import InputError
from dvidia_hw.recordings.formats import kind_of, read_chunks, read_sides
from dvidia_sim import Profile
from dvidia_sim.kernel.cache import precompile


@dataclass(frozen=True)
class Request:
    """The options that say which two sides to compare."""

    read: options.Reader
    profile: Profile
    scene: str | Path | None
    seed: int | None
    sim: Path | None
    twin: str | None
    tf_prefix: str | None = None  # of the arm that was chosen in a world
    follow_measured: bool = False

    def invocation(self, path: Path, profile: str, calibration: Path | None = None) -> Invocation:
        """Return the words with which another command reads and replays `path` in the same way."""
        replaying = replay_arguments(self.scene, self.follow_measured, calibration)
        return Invocation(str(path), profile, self._reader_for(path).as_arguments(), replaying)

    def _reader_for(self, path: Path) -> options.Reader:
        return self.read.for_robot(self.profile.arm, self.tf_prefix, path)

    def run(self, path: Path, progress: Progress) -> sources.Run:
        """Return the two sides for the recording at `path`."""
        other, is_paired = self.sim, path.is_file() and kind_of(path) == "paired file"
        arm, read = self.profile.arm, self._reader_for(path)
        if other and self.twin:
            raise InputError("--twin", "and --sim each name the other side", "give only one")
        if not (other or self.twin or is_paired):
            precompile()
            chunks = read.chunks(path, progress)
            return sources.replayed(
                chunks, self.profile, self.scene, self.seed, follow_measured=self.follow_measured
            )
        check_no_twin(other or self.twin or path, self.scene, self.seed, self.follow_measured)
        if other:
            return sources.side_by_side(
                lambda: read.chunks(path, progress), lambda: read_chunks(other, arm=arm)
            )
        if self.twin:
            twin_name = options.ros_name(self.twin)
            both = read_sides(path, twin_name, progress, **read.options)
            return sources.in_namespaces(both, twin_name)
        return sources.in_paired_file(path, self.profile)
