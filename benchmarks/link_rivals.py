"""What a data scientist would write by hand to predict links, and the peers that recommend."""

import time

import lightgbm
import numpy as np
import pandas as pd
import torch
from scipy.sparse import csr_array, csr_matrix, diags_array
from scipy.sparse.csgraph import connected_components
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd

TOP = 20


def boosted(table, labels):
    settings = {"objective": "binary", "learning_rate": 0.05, "verbosity": -1}
    settings["num_threads"] = torch.get_num_threads()
    return lightgbm.train(settings, lightgbm.Dataset(table, labels), 200)


def pair_table(count, links, pairs, words):
    """Common neighbours, walks of 2 to 12 steps, degrees, components, and cosines of words."""
    one, other = pairs.T
    matrix = csr_array((np.ones(len(links), np.float32), links.T), (count, count))
    matrix = matrix + matrix.T
    degrees, component = matrix.sum(1), connected_components(matrix)[1]
    scale = diags_array(np.maximum(degrees, 1) ** -0.5)
    step, common = csr_array(scale @ matrix @ scale), matrix @ matrix
    columns = [common[one, other], (matrix @ scale @ scale @ matrix)[one, other]]
    walks = step.toarray()
    for _ in range(11):
        walks = step @ walks
        columns.append(walks[one, other])
    clustering = common.multiply(matrix).sum(1) / np.maximum(degrees * (degrees - 1), 1)
    for own in (degrees, clustering, np.bincount(component)[component]):
        columns += [np.minimum(own[one], own[other]), np.maximum(own[one], own[other])]
    columns.append(component[one] == component[other])
    for _ in range(0 if words is None else 3):
        unit = normalize(words).toarray().astype(np.float32)
        columns.append((unit @ unit.T)[one, other])
        words = words + step @ words
    return np.column_stack(columns)


def walks_and_trees(count, links, pairs, words=None):
    """Five times, a tenth of the links is hidden and told from random pairs."""
    rng, tables, labels = np.random.default_rng(0), [], []
    words = None if words is None else TfidfTransformer().fit_transform(words)
    folds = rng.integers(10, size=len(links))
    for fold in range(5):
        hidden = links[folds == fold]
        others = rng.integers(count, size=(5 * len(hidden), 2))
        tables.append(pair_table(count, links[folds != fold], np.r_[hidden, others], words))
        labels.append(np.arange(len(tables[-1])) < len(hidden))
    trees = boosted(np.concatenate(tables), np.concatenate(labels))
    return trees.predict(pair_table(count, links, pairs, words))


def recency_and_trees(rows, later, pairs):
    """The count of, and time since, the earlier rows of the pair and of each end, both ways."""

    def table(asked):
        asked, columns = asked.reset_index(drop=True).sort_values("time"), []
        for log in (rows, rows.rename(columns={"source": "target", "target": "source"})):
            for by in (["source", "target"], ["source"], ["target"]):
                past = log.sort_values("time", kind="stable")
                past = past[[*by, "time"]].assign(n=past.groupby(by).cumcount(), then=past.time)
                found = pd.merge_asof(asked, past, "time", by=by, allow_exact_matches=False)
                columns += [found.n, found.time - found.then]
        return np.column_stack(columns)[np.argsort(asked.index)]

    train = rows[~later]
    others = train.assign(target=np.random.default_rng(1).choice(train.target.unique(), len(train)))
    trees = boosted(table(pd.concat([train, others])), np.arange(2 * len(train)) < len(train))
    return trees.predict(table(pairs))


def co_occurrence(rows):
    """GF-CF (Shen et al. 2021): normalised co-occurrence, plus 0.3 of a filter of rank 256."""
    matrix = csr_array((np.ones(len(rows), np.float32), (rows.user, rows.item)))
    of_users, of_items = (np.maximum(matrix.sum(axis), 1) ** -0.5 for axis in (1, 0))
    scaled = csr_array(diags_array(of_users) @ matrix @ diags_array(of_items))
    basis, items = randomized_svd(scaled, 256, n_iter=7, random_state=0)[2], []
    inward, outward = (basis * of_items).T.copy(), basis / of_items
    turned = csr_array(scaled.T)
    for start in range(0, matrix.shape[0], 500):
        own = matrix[start : start + 500]
        scores = (own @ turned @ scaled).toarray() + 0.3 * (own @ inward) @ outward
        scores[own.nonzero()] = -np.inf
        items.append(np.argpartition(-scores, TOP)[:, :TOP].ravel())
    return np.repeat(np.arange(matrix.shape[0]), TOP), np.concatenate(items)


def als(path, regularization=10.0, alpha=10.0):
    from implicit.als import AlternatingLeastSquares
    from threadpoolctl import threadpool_limits

    rows, threads = pd.read_parquet(path), torch.get_num_threads()
    matrix = csr_matrix((np.ones(len(rows), np.float32), (rows.user, rows.item)))
    users = np.arange(matrix.shape[0])
    with threadpool_limits(1, "blas"):  # as its documentation asks
        model = AlternatingLeastSquares(
            256, regularization, alpha, iterations=15, num_threads=threads, random_state=0
        )
        model.fit(matrix, show_progress=False)
        return np.repeat(users, TOP), model.recommend(users, matrix, N=TOP)[0].ravel()


def lightgcn_epoch(train, steps=4):
    """Seconds, from a few steps, with the sparse matrix that PyG is quickest on."""
    from torch_geometric.nn import LightGCN
    from torch_geometric.nn.conv.gcn_conv import gcn_norm
    from torch_geometric.utils import to_torch_csr_tensor

    users = int(train.user.max()) + 1
    links = torch.tensor(np.array([train.user, train.item + users]))
    count = int(links.max()) + 1
    both, weights = gcn_norm(torch.cat([links, links.flip(0)], 1), add_self_loops=False)
    matrix = to_torch_csr_tensor(both, weights, count)
    model = LightGCN(count, 64, 3, normalize=False)
    optimizer, marks = torch.optim.Adam(model.parameters(), 0.001), []
    for _ in range(steps + 1):
        batch = links[:, torch.randint(links.shape[1], (2048,))]
        others = torch.stack([batch[0], torch.randint(users, count, (2048,))])
        pairs = torch.cat([batch, others], 1)
        optimizer.zero_grad()
        model.recommendation_loss(*model(matrix, pairs).chunk(2), pairs.unique()).backward()
        optimizer.step()
        marks.append(time.perf_counter())
    return np.median(np.diff(marks)) * links.shape[1] / 2048
