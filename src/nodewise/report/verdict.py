"""A fit's metrics in a few sentences that a person can act on."""

from collections.abc import Mapping
from typing import Any

from nodewise.explain.text import number
from nodewise.tasks.metrics import ERRORS

METRIC_NAMES = {
    "accuracy": "accuracy",
    "balanced_accuracy": "balanced accuracy",
    "auc": "AUC",
    "pr_auc": "PR-AUC",
    "micro_f1": "micro-F1",
    "macro_f1": "macro-F1",
    "r2": "R²",
    "rmse": "RMSE",
    "mae": "mean absolute error",
}


def figure(metric: str, value: float) -> str:
    if metric in ERRORS:
        return number(value)
    return f"{value:.1%}" if metric.endswith("accuracy") else f"{value:z.3f}"


def verdict(metrics: Mapping[str, Any]) -> list[str]:
    expected = metrics["expected"]
    metric, name = expected["metric"], METRIC_NAMES[expected["metric"]]
    if expected["value"] is None:
        lines = [f"No expected {name} is given. {expected['withheld']}"]
    else:
        value, low, high = (figure(metric, expected[key]) for key in ("value", "low", "high"))
        lines = [
            f"Expected {name}: {value} ({expected['level']:.0%} interval {low} to {high}, "
            f"from {expected['nodes']:,} held-out labels)."
        ]
        if expected["corrected"]:
            lines.append(expected["corrected"])
    if metrics["coverage"] is None and "coverage" in metrics["validation"]:
        lines.append("So the coverage of the prediction sets or intervals is not promised.")
    if expected.get("weighted"):
        lines.append("Held-out scores count each label by its weight.")
    lines += metrics["warnings"]
    if (unseen := metrics["unseen_classes"]) >= 0.01:
        lines.append(
            f"Some classes have one label, so about {unseen:.0%} of the nodes may be in classes "
            "with none. The accuracy allows for that; confidences and prediction sets cannot."
        )
    alone = {
        "Without the graph": metrics["without_graph"],
        "By spreading the known labels alone": metrics["label_propagation"],
    }
    parts = [f"{how}: {figure(metric, x)}." for how, x in alone.items() if x is not None]
    if parts and expected["value"] is not None:
        lines.append(" ".join(parts))
    last_time = metrics.get("time", {}).get("same_as_last_time", {})
    if (repeated := last_time.get("validation")) is not None:
        lines.append(f"Guessing the same as last time: {figure(metric, repeated)}.")
    if (test := metrics["test"]) and test[metric] is not None:
        lines.append(f"Test {name}: {figure(metric, test[metric])} on {test['nodes']:,} nodes.")
    if metrics["task"] == "binary" and metrics["threshold"] is not None:
        aim = "F1" if metric.endswith("auc") else name
        lines.append(
            f"The rare class is predicted from probability {metrics['threshold']:.2f}, "
            f"the best {aim}."
        )
    chosen = sorted((c for c in metrics["candidates"] if c["weight"]), key=lambda c: -c["weight"])
    if len(chosen) == 1:
        return [*lines, f"Model: {chosen[0]['name']}."]
    shares = [f"{member['name']} ({member['weight']:.0%})" for member in chosen]
    return [*lines, f"Model: {', '.join(shares)}."]
