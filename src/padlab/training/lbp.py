"""Logistic regression by SGD on LBP features, which are streamed from disk."""

import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from typing import IO, TypeAlias

import numpy as np
import polars as pl
from numpy.typing import NDArray
from onnx import TensorProto, helper
from sklearn.linear_model import SGDClassifier
from sklearn.preprocessing import StandardScaler

from padlab.data.weights import capture_weights, with_equal_classes
from padlab.graphs.heads import LinearHead, with_head
from padlab.metrics.rates import Mask, Scores
from padlab.runtime.classifier import EMBEDDING
from padlab.runtime.imaging.preparation import view_input
from padlab.support.progress import track
from padlab.tables.columns import FOLD, PROCESSED_AS, is_given
from padlab.tables.labels import is_bona_fide
from padlab.training.job import Epoch, Job, Trained

_CHUNK = 1024
# Without this floor, standardising would hugely magnify an LBP code that is rare in training.
_VARIANCE_FLOOR = 1e-5

_Positions: TypeAlias = NDArray[np.intp]


@dataclass(frozen=True)
class _Features:
    """A file that holds one feature vector for each row of `table`."""

    file: IO[bytes]
    length: int
    table: pl.DataFrame

    def chunks(self, rows: _Positions) -> Iterator[tuple[NDArray[np.float32], Mask, Scores]]:
        """Yield the rows' vectors, classes and class-balanced weights, a chunk at a time."""
        bona_fide = is_bona_fide(self.table[rows])
        weights = with_equal_classes(capture_weights(self.table[rows]), bona_fide)
        size = self.length * np.dtype(np.float32).itemsize
        for start in range(0, len(rows), _CHUNK):
            chunk = rows[start : start + _CHUNK]
            vectors = np.empty((len(chunk), self.length), np.float32)
            for vector, row in zip(vectors, chunk, strict=True):
                self.file.seek(int(row) * size)
                vector[:] = np.frombuffer(self.file.read(size), np.float32)
            yield vectors, bona_fide[start : start + _CHUNK], weights[start : start + _CHUNK]


def train(job: Job) -> Trained:
    assert job.preparation.lbp is not None
    rows = pl.concat([job.train, job.dev])
    fitted, dev = np.split(np.arange(rows.height), [job.train.height])
    # A temporary file without a name is private, and disappears however the run ends.
    with tempfile.TemporaryFile(dir=job.folder) as file:
        for row in track(rows.iter_rows(named=True), "Computing LBP features", rows.height):
            inputs = job.preparation.inputs(job.crops(row), row[PROCESSED_AS])
            file.write(inputs[view_input(0)].tobytes())
        features = _Features(file, job.preparation.lbp.length, rows)
        heads = list(track(_fit(job, features, fitted), "Fitting", job.recipe.epochs))
        if is_given(job.train, FOLD):
            folds = job.train[FOLD].cast(int).to_numpy()
            numbers = track(range(folds.max() + 1), "Fitting folds", folds.max() + 1)
            fold_heads = [list(_fit(job, features, fitted[folds != n]))[-1] for n in numbers]
            return Trained(_graph(heads[-1]), tuple(fold_heads))
        train_losses, dev_losses = (_losses(heads, features, part) for part in (fitted, dev))
    epochs = tuple(map(Epoch, train_losses, dev_losses))
    return Trained(_graph(heads[int(np.argmin(dev_losses))]), epochs=epochs)


def _fit(job: Job, features: _Features, rows: _Positions) -> Iterator[LinearHead]:
    """Yield the head after each epoch, with the standardisation folded into its weights."""
    scaler = StandardScaler()
    for vectors, *_ in features.chunks(rows):
        scaler.partial_fit(vectors)
    mean = scaler.mean_.astype(np.float32)
    scale = np.sqrt(scaler.var_ + _VARIANCE_FLOOR).astype(np.float32)
    # scikit-learn's own schedule starts with huge steps, which push every score to 0 or 1.
    classifier = SGDClassifier(
        loss="log_loss",
        alpha=job.recipe.weight_decay,
        learning_rate="constant",
        eta0=job.recipe.learning_rate,
        average=True,
        shuffle=False,
    )
    random = np.random.default_rng(job.settings.seed)
    for _ in range(job.recipe.epochs):
        for vectors, bona_fide, own_weights in features.chunks(random.permutation(rows)):
            classifier.partial_fit(
                (vectors - mean) / scale,
                bona_fide,
                classes=[False, True],
                sample_weight=own_weights,
            )
        weight = (classifier.coef_[0] / scale).astype(np.float32)
        yield LinearHead(weight, float(classifier.intercept_[0] - weight @ mean.astype(float)))


def _losses(heads: list[LinearHead], features: _Features, rows: _Positions) -> list[float]:
    """Return each head's cross-entropy, with both classes weighted equally."""
    weights = np.stack([head.weight for head in heads], axis=1).astype(float)
    totals = np.zeros(len(heads))
    for vectors, bona_fide, own_weights in features.chunks(rows):
        logits = vectors @ weights + [head.bias for head in heads]
        losses = np.logaddexp(0, np.where(bona_fide[:, None], -logits, logits))
        totals += own_weights @ losses
    return [float(total) / len(rows) for total in totals]


def _graph(head: LinearHead) -> bytes:
    given, embedding = (
        helper.make_tensor_value_info(name, TensorProto.FLOAT, [1, head.weight.size])
        for name in (view_input(0), EMBEDDING)
    )
    node = helper.make_node("Identity", [given.name], [EMBEDDING])
    model = helper.make_model_gen_version(
        helper.make_graph([node], "lbp", [given], [embedding]),
        opset_imports=[helper.make_opsetid("", 20)],
    )
    return with_head(model.SerializeToString(), head)
