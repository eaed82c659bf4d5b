"""What follows the training of a PyTorch network: its graph, and its twin on a GPU."""

from padlab.detector.heads import LinearHead
from padlab.detector.stand_in import StandIn
from padlab.export.to_onnx import export_checked
from padlab.models.backbone import Backbone
from padlab.progress import say
from padlab.training.batched import BatchedClassifier
from padlab.training.hardware import best_gpu
from padlab.training.job import Job

_CHECKED_CAPTURES = 8


def gpu_stand_in(backbone: Backbone, head: LinearHead) -> StandIn | None:
    gpu = best_gpu()
    return StandIn(BatchedClassifier(backbone, head, gpu)) if gpu else None


def export_graph(job: Job, backbone: Backbone, head: LinearHead) -> bytes:
    say("Exporting to ONNX")
    rows = job.train.gather_every(max(1, job.train.height // _CHECKED_CAPTURES))
    examples = [[crop.read() for crop in job.enhanced_crops(row)] for row in rows.to_dicts()]
    return export_checked(backbone, head, examples)
