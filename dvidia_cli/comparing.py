"""What `score` and `export` compare, given their arguments."""

from dataclasses import dataclass
from pathlib import Path

from dvidia_cli import options
from dvidia_fidelity import sides
from dvidia_fidelity.scoring import check_no_twin
from dvidia_hw import InputError
from dvidia_hw.files.recording import kind_of, read_chunks, read_sides
from dvidia_hw.progress import Progress
from dvidia_sim import Profile, Twin
from dvidia_sim.precompiling import precompile


@dataclass(frozen=True)
class Request:
    read: options.Reader
    profile: Profile
    scene: str | None
    seed: int | None
    sim: Path | None
    twin: str | None

    def run(self, path: Path, progress: Progress) -> sides.Run:
        other, is_paired = self.sim, path.is_file() and kind_of(path) == "paired file"
        if other and self.twin:
            raise InputError("--twin", "and --sim each name the other side", "give only one")
        if not (other or self.twin or is_paired):
            precompile()
            twin = Twin(self.profile, self.scene, self.seed)
            return sides.replayed(self.read.chunks(path, progress), twin)
        check_no_twin(other or self.twin or path, self.scene, self.seed)
        if other:
            return sides.side_by_side(
                lambda: self.read.chunks(path, progress), lambda: read_chunks(other)
            )
        if self.twin:
            twin_name = options.ros_name(self.twin)
            both = read_sides(path, twin_name, progress, **self.read.options)
            return sides.in_namespaces(both, twin_name)
        return sides.in_paired_file(path, self.profile)
