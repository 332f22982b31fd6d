"""Twin against robot. The names below are the public API."""

from dvidia_fidelity.identifying import identify
from dvidia_fidelity.report.document import Report
from dvidia_fidelity.scoring import score

__all__ = ["Report", "identify", "score"]
