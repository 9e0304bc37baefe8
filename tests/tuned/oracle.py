"""The tuned model in plain NumPy, written from docs/method.md and not from the source.

It covers numbers and categories of up to 32 values, with ``pairs=0``: no blanks, breaks, special
codes, groups or row weights. Labels are 0, 1, ... Scores are arrays of rows by classes.
"""

from itertools import combinations

import numpy as np
from scipy.linalg import block_diag
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

FOLDS = 4
TOLERANCES = {"ftol": 1e-12, "gtol": 1e-5}


def mid_rank(sizes):
    """The share that lies below each range, plus half of its own."""
    return (np.cumsum(sizes) - sizes / 2) / sizes.sum()


class Category:
    """A bin for each value, no smoothing, and an indicator of each bin."""

    def __init__(self, x):
        self.values = np.unique(x)
        self.kernel = np.eye(len(self.values))
        self.straight = self.curved = np.eye(len(self.values))

    def bins(self, x):
        return np.searchsorted(self.values, x)


class Number:
    """Ranges of equal weight, smoothed by rank, with a line and cosines over them."""

    def __init__(self, x):
        n = len(x)
        most = np.clip(n // 16, 32, 256)
        values = np.unique(x)
        self.edges = (values[:-1] + values[1:]) / 2
        if len(values) > most:  # These are taken to have no ties.
            self.edges = self.edges[np.round(np.arange(1, most) * n / most).astype(int) - 1]
        sizes = np.bincount(self.bins(x))

        q = mid_rank(sizes)
        h = 0.7 * n ** (-1 / 5)
        self.kernel = np.exp(-((q[:, None] - q) ** 2) * 12 / (2 * h**2))
        if len(sizes) > 2:
            # An open range is as wide as its neighbour.
            bounds = np.pad(self.edges, 1, mode="reflect", reflect_type="odd")
            middle = (bounds[:-1] + bounds[1:]) / 2
        else:
            self.kernel = np.eye(2)
            middle = values
        of_rows = middle[self.bins(x)]
        line = np.clip((middle - of_rows.mean()) / of_rows.std(), -4, 4)

        rho = mid_rank(np.sqrt(sizes))
        j = np.arange(1, min(16, len(sizes) - 1) + 1)
        self.straight = line[:, None]
        self.curved = np.column_stack([line, np.cos(np.pi * j * rho[:, None]) / j])

    def bins(self, x):
        return np.searchsorted(self.edges, x)


def log_loss(scores, hot):
    """Σ ℓ(y, s) = -Σ log softmax_y(s), and its gradient in the scores."""
    log_p = log_softmax(scores, axis=1)
    return -np.sum(hot * log_p), np.exp(log_p) - hot


def fit_weights(features, hot, columns):
    """Minimise (1), and return u and b. `features` is rows by classes by weights, columns first."""
    _, classes, size = features.shape
    log_prior = np.log(hot.mean(axis=0))
    base_loss = -np.sum(hot * log_prior)  # L₀

    # Laplace's rule: one more row of each class, with no evidence.
    hot = np.vstack([hot, np.eye(classes)])
    features = np.concatenate([features, np.zeros((classes, classes, size))])
    # The first offset stays at 0, because softmax ignores a shift of them all.
    offsets = np.tile(np.eye(classes)[:, 1:], (len(hot), 1, 1))
    design = np.concatenate([features, offsets], axis=2)

    spread = block_diag(np.eye(columns) - 1 / columns, np.zeros((size - columns, size - columns)))
    projections = np.array([spread, np.eye(size) - spread])  # P_g

    def objective(z, ridge):
        loss, error = log_loss(log_prior + design @ z, hot)
        gradient = np.tensordot(error, design, axes=2)
        gradient[:size] += ridge @ z[:size]
        return loss + z[:size] @ ridge @ z[:size] / 2, gradient

    z = np.zeros(size + classes - 1)
    bounds = [(0, None)] * size + [(None, None)] * (classes - 1)
    strengths = np.array([0.5, 0.5])  # λ_g
    for _ in range(200):
        ridge = np.tensordot(strengths, projections, axes=1)  # Σ λ_g P_g
        z = minimize(objective, z, (ridge,), "L-BFGS-B", True, bounds=bounds, options=TOLERANCES).x
        u = z[:size]

        scores = log_prior + design @ z
        loss, _ = log_loss(scores, hot)  # L
        p = softmax(scores, axis=1)[:, :, None]
        centred = design - np.sum(p * design, axis=1, keepdims=True)
        full = np.tensordot(p * centred, centred, axes=([0, 1], [0, 1]))
        mixed = full[:size, size:]
        hessian = full[:size, :size] - mixed @ np.linalg.solve(full[size:, size:], mixed.T)  # H

        # γ_g = tr(P_g (H + Σ λ P)⁻¹ H), and λ_g = (1.5 γ_g + 2 min(L / L₀, 1)) / ‖P_g u‖²
        gamma = np.trace(projections @ np.linalg.solve(hessian + ridge, hessian), axis1=1, axis2=2)
        norms = np.sum((projections @ u) ** 2, axis=1) + 1e-12
        previous = strengths
        strengths = np.clip((1.5 * gamma + 2 * min(loss / base_loss, 1)) / norms, 0.5, 1e5)
        if np.allclose(strengths, previous, rtol=1e-3):
            return u, np.append(0, z[size:])
    raise ArithmeticError("MacKay's rule has not reached its fixed point.")


def fit_residual(functions, start, hot):
    """Minimise (2) from the scores `start`, and return θ as functions by classes."""
    classes = hot.shape[1]
    to_classes = np.eye(classes)
    if classes == 2:
        to_classes = to_classes[1:]  # One score, added to the log odds of the second class.
    design = np.column_stack([np.ones(len(hot)), functions])  # a has the same ridge as θ.
    shape = (design.shape[1], len(to_classes))

    def objective(theta):
        loss, error = log_loss(start + design @ theta.reshape(shape) @ to_classes, hot)
        return loss + theta @ theta / 2, (design.T @ error @ to_classes.T).ravel() + theta

    theta = minimize(objective, np.zeros(shape).ravel(), (), "L-BFGS-B", True, options=TOLERANCES).x
    return theta.reshape(shape)[1:] @ to_classes


def residual_sizes(weighted):
    """σ_t = 2 √(0.1 + (s_t² + s̄²) / 2), from w_t e_t as rows by classes by terms."""
    pairs = combinations(range(weighted.shape[1]), 2)
    variance = np.mean([np.var(weighted[:, k] - weighted[:, m], axis=0) for k, m in pairs], axis=0)
    return 2 * np.sqrt(0.1 + (variance + variance.mean()) / 2)


def predict_proba(table, y, new_rows, *, deal=0, model="tuned"):
    """Fit on a dict of columns and labels, and return the probabilities of `new_rows`.

    `deal` seeds the folds. `model` stops early at "naive" (every w_t = 1) or "weights" (step 1).
    """
    n = len(y)
    hot = np.eye(y.max() + 1)[y]
    prior = hot.mean(axis=0)  # π

    left_out, evidence, straight, curved = [], [], [], []
    for name, x in table.items():
        term = Category(x) if x.dtype.kind == "U" else Number(x)
        bins = term.bins(x)
        new_bins = term.bins(new_rows[name])
        counts = term.kernel[:, bins] @ hot  # c_k
        evidence.append(np.log(counts[new_bins] / prior + 1))  # e_k = log(c_k / π_k + 1)
        left_out.append(np.log((counts[bins] - hot) / (prior - hot / n) + 1))
        # Φ_t, less its mean over the rows. The new rows follow those of training.
        all_bins = np.append(bins, new_bins)
        straight.append(term.straight[all_bins] - term.straight[bins].mean(axis=0))
        curved.append(term.curved[all_bins] - term.curved[bins].mean(axis=0))
    left_out = np.stack(left_out, axis=2)
    evidence = np.stack(evidence, axis=2)
    if model == "naive":
        return softmax(np.log(prior) + evidence.sum(axis=2), axis=1)

    # Step 1: the weights, without residuals.
    w, b = fit_weights(left_out, hot, len(table))
    if model == "weights":
        return softmax(np.log(prior) + b + evidence @ w, axis=1)

    # Step 2: each residual, once without each fold. Rows are sorted by class and dealt in turn.
    order = np.lexsort([np.random.default_rng(deal).random(n), y])
    fold = np.argsort(order) % FOLDS
    sigma = residual_sizes(left_out * w)
    held_out = np.zeros((*hot.shape, 2))
    residuals = np.zeros((*evidence.shape[:2], 2))
    for j, (alpha, phi) in enumerate([(0, straight), (0.5, curved)]):
        functions = np.hstack([s * phi_t for s, phi_t in zip(sigma, phi, strict=True)])
        start = np.log(prior) + alpha * (b + left_out @ w)
        for f in range(FOLDS):
            seen = np.flatnonzero(fold != f)
            unseen = np.flatnonzero(fold == f)
            r = functions @ fit_residual(functions[seen], start[seen], hot[seen])
            r -= r[seen].mean(axis=0)
            held_out[unseen, :, j] = r[unseen]
            residuals[:, :, j] += r[n:] / FOLDS

    # Step 3: all the weights, u = (w, v).
    u, b = fit_weights(np.concatenate([left_out, held_out], axis=2), hot, len(table))
    return softmax(np.log(prior) + b + np.concatenate([evidence, residuals], axis=2) @ u, axis=1)
