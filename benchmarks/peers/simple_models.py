"""The simple methods that ``auto`` must not trail, from scikit-learn, LightGBM and SciPy.

Each takes a fitted nodewise model for its encoded features and split, chooses its one setting on
the validation nodes, and gives its score on the test nodes.
"""

import warnings

import lightgbm
import numpy as np
from scipy import sparse
from sklearn import metrics
from sklearn.decomposition import TruncatedSVD
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.preprocessing import normalize


class Baselines:
    def __init__(self, model, metric):
        fitted = model.fitted_
        self.labels, self.metric, self.task = fitted.labels, metric, fitted.predictor.task
        self.x, self.links = fitted.inputs.matrix(unit=True), fitted.graph.adjacency.to_scipy()
        self.train, self.y = fitted.labels.train, fitted.labels.values

    def linear(self):
        if self.metric == "r2":
            return self._best(self._fit(Ridge(alpha), self.x) for alpha in (0.1, 1, 10, 100))
        models = (LogisticRegression(C=c, max_iter=200) for c in (0.1, 1, 10, 100))
        return self._best(self._fit(model, self.x) for model in models)

    def trees(self):
        x = self.x
        if x.shape[1] > 100:
            x = TruncatedSVD(100, random_state=0).fit_transform(x)
        x, mean = x.toarray() if sparse.issparse(x) else x, normalize(self.links, "l1")
        table = np.hstack([x, mean @ x, mean @ (mean @ x), self.links.sum(1)[:, None]])
        kind = lightgbm.LGBMRegressor if self.metric == "r2" else lightgbm.LGBMClassifier
        settings = {"learning_rate": 0.05, "num_leaves": 15, "colsample_bytree": 0.5, "verbose": -1}
        return self._best(self._fit(kind(n_estimators=n, **settings), table) for n in (40, 150))

    def propagation(self):
        scale = sparse.diags_array(np.maximum(self.links.sum(1), 1e-9) ** -0.5)
        step, known = scale @ self.links @ scale, self.task.matrix(self.y[self.train])
        start = np.zeros((len(self.y), known.shape[1] + 1))
        start[self.train] = np.column_stack([known, np.ones(len(known))])

        def spread(alpha):
            totals = start
            for _ in range(30):
                totals = start + alpha * (step @ totals)
            means = (totals[:, :-1] + 1e-9 * known.mean(0)) / (totals[:, -1:] + 1e-9)
            return self.task.outputs(means)[:, 0] if self.metric == "r2" else means

        return self._best(map(spread, (0.3, 0.6, 0.9)))

    def _fit(self, model, x):
        def chances(y):
            with warnings.catch_warnings(action="ignore"):
                fitted = model.fit(x[self.train], y[self.train])
                return fitted.predict(x) if self.metric == "r2" else fitted.predict_proba(x)

        if self.metric != "micro_f1":
            return chances(self.y)
        return np.column_stack(
            [chances(y)[:, 1] if y[self.train].any() else 0 * y for y in self.y.T]
        )

    def _best(self, outputs):
        if self.metric == "micro_f1":  # the threshold is chosen on validation too
            outputs = [out >= cut for out in outputs for cut in np.arange(0.04, 0.55, 0.02)]
        return self._score(
            max(outputs, key=lambda o: self._score(o, self.labels.val)), self.labels.test
        )

    def _score(self, outputs, rows):
        truth, given = self.y[rows], outputs[rows]
        if self.metric == "micro_f1":
            return 2 * (truth * given).sum() / (truth.sum() + given.sum())
        if self.metric == "auc":
            return metrics.roc_auc_score(truth, given[:, 1])
        if self.metric == "r2":
            return metrics.r2_score(truth, given)
        return metrics.accuracy_score(truth, given.argmax(1))
