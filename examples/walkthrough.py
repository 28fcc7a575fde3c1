"""The steps of ``nodewise walkthrough`` in plain NumPy. A[i, j] = 1 where i links to j."""

import numpy as np

A = np.array([[0, 1, 0, 0], [0, 0, 1, 1], [0, 1, 0, 0], [1, 0, 1, 0]])
X = np.array([[3, 0], [0, 1], [1, 4], [2, 1]])
W = np.array([[1, -1], [-0.5, 1]])


def steps(a, x, w, beta=2.0):
    looped = a + np.eye(len(a))
    out_degree, in_degree = looped.sum(axis=1), looped.sum(axis=0)
    mean = looped / out_degree[:, None]
    p = looped / np.sqrt(np.outer(out_degree, in_degree))
    h = np.maximum(p @ x @ w, 0)  # one GCN layer
    unit = h / np.maximum(np.linalg.norm(h, axis=1, keepdims=True), 1e-12)
    attention = looped * np.exp(beta * unit @ unit.T)
    attention /= attention.sum(axis=1, keepdims=True)
    yield from {"A": a, "X": x, "AX": a @ x}.items()  # the sum over out-neighbours
    yield from {"Â": looped, "ÂX": looped @ x}.items()
    yield from {"D": np.diag(out_degree), "D⁻¹Â": mean, "D⁻¹ÂX": mean @ x}.items()
    yield from {"P": p, "PX": p @ x, "W": w, "PXW": p @ x @ w, "H": h}.items()
    yield from {"cos": unit @ unit.T, "T": attention, "TH": attention @ h}.items()  # AGNN


if __name__ == "__main__":
    for name, matrix in steps(A, X, W):
        print(f"{name} =\n{matrix.round(2)}\n")
