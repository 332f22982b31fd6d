"""Twin against robot. The names below are the public API."""

from dvidia_fidelity.identification.identify import identify
from dvidia_fidelity.report.document import Report
from dvidia_fidelity.scoring.score import score

__all__ = ["Report", "identify", "score"]
