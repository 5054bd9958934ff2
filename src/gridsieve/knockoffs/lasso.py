"""Linear and multinomial lasso paths, each stopped at the penalty that should predict best.

The penalty is chosen by a formula, not by folds. That takes one path instead of six, and, like
cross-validation, it cannot tell a feature from its knockoff.
"""

from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from gridsieve.knockoffs.checks import Floats, Indices, Reals
from gridsieve.knockoffs.descent import descend

Singles = NDArray[np.float32]

_PATH = 0.8 ** np.arange(1, 42)
_PATIENCE = 3
# A deviance this far above the best is not noise, and the last penalties cost the most.
_CLEAR_RISE = 100
_TOLERANCE = 1e-3
_FEW_STEPS, _MOST_STEPS = 2, 50
# A block of this many rows stays in the cache between the two products of a gradient.
_BLOCK_ROWS = 512
_WORTH_PICKING = 0.3  # with a smaller share of the columns in use, copying them out saves time


class Lasso(Protocol):
    """A model on standardised columns. `weights` and `pull`, the negative gradient, have a row per output."""

    @property
    def weights(self) -> Floats: ...

    @property
    def pull(self) -> Floats: ...

    def solve(self, penalties: Floats) -> None:
        """Move the weights to the minimum of the mean loss plus the sum of penalties times |weights|."""

    def risk(self) -> float:
        """An estimate of the loss on new rows, on the scale of a deviance."""


class LinearLasso:
    """Least squares, solved from the Gram matrix alone."""

    def __init__(self, design: Floats, target: Floats) -> None:
        self._rows = len(design)
        self._gram = design.T @ design / self._rows
        self._covariances = (target - target.mean()) / target.std() @ design / self._rows
        self.pull = self._covariances[None].copy()
        self.weights = np.zeros_like(self.pull)

    def solve(self, penalties: Floats) -> None:
        descend(self._gram, self.weights, self.pull, penalties, _TOLERANCE * penalties.min())

    def risk(self) -> float:
        """Generalised cross-validation."""
        unexplained = max(1 - np.vdot(self.weights, self._covariances + self.pull), 1e-12)
        freedom = 1 - (1 + np.count_nonzero(self.weights)) / self._rows
        return self._rows * np.log(unexplained / freedom**2) if freedom > 0 else np.inf


class _Point(NamedTuple):
    """Coefficients, with the mean loss there and its negative gradients."""

    weights: Floats
    intercepts: Floats
    loss: float
    pull: Floats
    intercept_pull: Floats


class MultinomialLasso:
    """Softmax regression with intercepts. With two classes the first is held at 0: logistic regression.

    Each step minimises a quadratic model whose Hessian is the Gram matrix times one number for each class.
    The Gram matrix takes care of correlated columns, which would stall a gradient method, and is built once.
    """

    def __init__(self, design: Reals, labels: Indices) -> None:
        self._design: Singles = design.astype(np.float32, copy=False)
        # The Gram matrix only shapes the steps, so single precision does not move the minimum.
        self._gram = (self._design.T @ self._design).astype(np.float64) / len(design)
        self._labels = labels
        shares = np.bincount(labels) / len(labels)
        self._free = slice(1 if len(shares) == 2 else 0, None)
        self._classes = len(shares)
        self._curvature = (shares * (1 - shares))[self._free]
        weights = np.zeros((len(self._curvature), design.shape[1]))
        self._now = self._evaluate(weights, np.log(shares / shares[0])[self._free])
        self._earlier: _Point | None = None

    @property
    def weights(self) -> Floats:
        return self._now.weights

    @property
    def pull(self) -> Floats:
        return self._now.pull

    def solve(self, penalties: Floats) -> None:
        def charge(weights: Floats) -> float:
            return float(np.vdot(penalties, np.abs(weights)))

        def objective(point: _Point) -> float:
            return point.loss + charge(point.weights)

        start = self._now
        if self._earlier is not None:
            self._now = min(start, self._continued(self._earlier), key=objective)
        for steps in range(_MOST_STEPS):
            weights, intercepts, promised_loss = self._step(penalties)
            # A pass over the rows is nearly all of the cost, so take none for a step that promises little.
            gain = objective(self._now) - promised_loss - charge(weights)
            if steps and gain < _TOLERANCE * charge(weights) + 1e-7:
                break
            point = self._evaluate(weights, intercepts)
            if objective(point) < objective(self._now):
                self._measure_curvature(point)
                self._now = point
            else:
                self._curvature = 4 * self._curvature
        if steps > _FEW_STEPS or self._earlier is not None:
            self._earlier = start

    def risk(self) -> float:
        """Akaike's criterion."""
        return 2 * len(self._labels) * self._now.loss + 2 * np.count_nonzero(self.weights)

    def _continued(self, earlier: _Point) -> _Point:
        """As far along the path again. Where classes lie well apart, steps crawl in just that direction."""
        weights = 2 * self.weights - earlier.weights
        weights[weights * self.weights <= 0] = 0
        return self._evaluate(weights, 2 * self._now.intercepts - earlier.intercepts)

    def _step(self, penalties: Floats) -> tuple[Floats, Floats, float]:
        """The weights, intercepts and loss at the quadratic model's minimum."""
        now, curvature = self._now, self._curvature[:, None]
        weights, pull, scaled = now.weights.copy(), now.pull / curvature, penalties / curvature
        descend(self._gram, weights, pull, scaled, _TOLERANCE * scaled.min())
        shift = now.intercept_pull / self._curvature
        fall = np.vdot(weights - now.weights, now.pull + curvature * pull) + shift @ now.intercept_pull
        return weights, now.intercepts + shift, now.loss - float(fall) / 2

    def _measure_curvature(self, point: _Point) -> None:
        """Take each class's curvature from the change of its gradient along the step (Barzilai-Borwein)."""
        now = self._now
        step, shift = point.weights - now.weights, point.intercepts - now.intercepts
        bend = (step * (now.pull - point.pull)).sum(axis=1) + shift * (
            now.intercept_pull - point.intercept_pull
        )
        length = (step * (step @ self._gram)).sum(axis=1) + shift**2
        measured = np.clip(bend / np.maximum(length, 1e-300), self._curvature / 1.5, 0.25)
        # The gradient of a class whose weights stood still changed by the other classes' doing.
        self._curvature = np.where(step.any(axis=1), measured, self._curvature)

    def _evaluate(self, weights: Floats, intercepts: Floats) -> _Point:
        loss, pull, intercept_pull = 0.0, np.zeros_like(weights), np.zeros_like(intercepts)
        used = weights.any(axis=0)
        columns = used if used.mean() < _WORTH_PICKING else slice(None)
        single_weights = weights[:, columns].astype(np.float32)
        single_intercepts = intercepts.astype(np.float32)[:, None]
        rows = len(self._labels)
        for start in range(0, rows, _BLOCK_ROWS):
            part = slice(start, start + _BLOCK_ROWS)
            block, labels = self._design[part], self._labels[part]
            own = labels, np.arange(len(labels))
            scores = np.zeros((self._classes, len(labels)), np.float32)
            scores[self._free] = single_weights @ block[:, columns].T + single_intercepts
            scores -= scores.max(axis=0)
            # The floor keeps subnormal numbers, which are slow, out of the product.
            residuals = np.exp(np.maximum(scores, -40))
            total = residuals.sum(axis=0)
            loss += float((np.log(total) - scores[own]).sum(dtype=np.float64))
            residuals /= -total
            residuals[own] += 1
            pull += residuals[self._free] @ block
            intercept_pull += residuals[self._free].sum(axis=1)
        return _Point(weights, intercepts, loss / rows, pull / rows, intercept_pull / rows)


def best_on_path(model: Lasso) -> tuple[Floats, float]:
    """Lower the penalty until the risk stops falling. Returns the best weights and their penalty."""
    largest = float(np.abs(model.pull).max())
    best, least_risk, waited = (model.weights.copy(), largest), np.inf, 0
    for penalty in largest * _PATH:
        model.solve(np.full_like(model.weights, penalty))
        waited += 1
        if (risk := model.risk()) < least_risk:
            best, least_risk, waited = (model.weights.copy(), float(penalty)), risk, 0
        if waited == _PATIENCE or risk > least_risk + _CLEAR_RISE:
            break
    return best
