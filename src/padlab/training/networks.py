"""Exporting a trained PyTorch network to ONNX, and checking the graph on training captures."""

from padlab.export.to_onnx import export_checked
from padlab.graphs.heads import LinearHead
from padlab.models.backbone import Backbone
from padlab.support.progress import log
from padlab.training.job import Job

_CHECKED_CAPTURES = 8


def export_graph(job: Job, backbone: Backbone, head: LinearHead) -> bytes:
    log.info("Exporting to ONNX")
    rows = job.train.gather_every(max(1, job.train.height // _CHECKED_CAPTURES))
    examples = [[crop.read() for crop in job.enhanced_crops(row)] for row in rows.to_dicts()]
    return export_checked(backbone, head, examples)
