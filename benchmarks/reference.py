"""The peers of the fitting benchmarks: each method in straightforward float32 NumPy and SciPy."""

import numpy as np
import scipy.sparse as sp
from sklearn.decomposition import TruncatedSVD
from sklearn.preprocessing import normalize


def walk_matrix(adjacency):
    return normalize(adjacency + sp.eye_array(adjacency.shape[0], dtype=np.float32), "l1")


def reduce(matrix, rank=200):
    return (
        TruncatedSVD(rank, random_state=0).fit_transform(matrix)
        if matrix.shape[1] > rank
        else matrix
    )


def bane(adjacency, features, reduce_first, bits=100, hops=4, gamma=0.7):
    """The paper reduces P. Reducing X first is quicker, and scores the same."""
    walk, P = walk_matrix(adjacency), normalize(features)
    P = reduce(P) if reduce_first else P
    P = P.toarray() if sp.issparse(P) else P
    for _ in range(hops):
        P = (1 - gamma) * P + gamma * (walk @ P)
    P = reduce(P)
    B = np.sign(np.random.default_rng(0).standard_normal((len(P), bits), np.float32))
    for _ in range(5):
        Z = np.linalg.solve(B.T @ B + 1e-3 * np.eye(bits), B.T @ P).astype(np.float32)
        Q, coupling = P @ Z.T, Z @ Z.T
        np.fill_diagonal(coupling, 0)
        for _ in range(10):
            for bit in range(bits):
                B[:, bit] = np.where(Q[:, bit] - B @ coupling[bit] >= 0, 1, -1)
    return B


def lqanr(adjacency, features, dimensions=100, hops=5, r=1.4):
    walk, P = walk_matrix(adjacency), [reduce(normalize(features))]
    for _ in range(hops):
        P.append(walk @ P[-1])
    Q = np.rint(np.random.default_rng(0).uniform(-1, 1, (len(P[0]), dimensions))).astype(np.float32)
    weights, dual = np.full(hops + 1, 1 / (hops + 1), np.float32), np.zeros_like(Q)
    eye = np.eye(dimensions, dtype=np.float32)
    for _ in range(2):
        gram = Q.T @ Q
        Z = [
            np.linalg.solve(a * gram + 1e-4 * eye, a * (Q.T @ p))
            for a, p in zip(weights, P, strict=True)
        ]
        curvature = sum(a * z @ z.T for a, z in zip(weights, Z, strict=True))
        target = sum(p @ (a * z.T) for a, p, z in zip(weights, P, Z, strict=True))
        rho = np.diag(curvature).mean() / 2
        inverse = np.linalg.inv(curvature + rho * eye)
        for _ in range(10):
            B = (target + rho * (Q - dual)) @ inverse
            Q = np.clip(np.rint(B + dual), -1, 1)
            dual += B - Q
        errors = np.array([np.square(p - Q @ z).sum() for p, z in zip(P, Z, strict=True)])
        weights = (errors.min() / errors) ** (1 / (r - 1))
        weights /= weights.sum()
    return Q


def sketch_bane(adjacency, features, bits=128):
    """``sign((A + I)^2 X R)``, with R a sparse random projection."""
    width, rng = features.shape[1], np.random.default_rng(0)
    R = rng.choice([-1, 1], (width, bits)) * (rng.random((width, bits)) < width**-0.5)
    loops = adjacency + sp.eye_array(adjacency.shape[0], dtype=np.float32)
    return np.packbits(loops @ (loops @ (features @ R.astype(np.float32))) > 0, axis=1)
