import numpy as np
import pandas as pd
import pytest

import nodewise as nw
from nodewise.estimators.run import write_run
from nodewise.report.page import render_report
from nodewise.selection.disputes import disputes
from nodewise.tasks import Binary, MultiClass, MultiLabel
from nodewise.tasks.decision import Decision
from tests.explain.cases import fitted
from tests.graphs import communities, read
from tests.report.pages import embedded


def two_classes(chances):
    return np.column_stack([1 - np.array(chances), chances])


def test_another_class_must_lead_by_half():
    outputs = np.array([[0.1, 0.7, 0.2], [0.3, 0.7, 0.0], [0.9, 0.1, 0.0], [0.0, 0.1, 0.9]])
    task = MultiClass((0.3, 0.3, 0.4))
    found = disputes(task, Decision(), outputs, np.zeros(4, np.int64))
    assert found.ranked().tolist() == [3, 0]
    assert found.rival[found.ranked()].tolist() == [2, 1]


@pytest.mark.parametrize("rare", [0, 1])
def test_a_rare_class_is_judged_against_its_share_and_missed_cases_come_first(rare):
    chances = [0.3, 0.6, 0.1, 0.001, 0.05, 0.0005, 0.5]
    is_rare = np.array([0, 0, 0, 0, 1, 1, 1])
    outputs, prior, values = two_classes(chances), (0.9975, 0.0025), is_rare
    if rare == 0:
        outputs, prior, values = outputs[:, ::-1], prior[::-1], 1 - is_rare
    found = disputes(Binary(prior), Decision(threshold=0.2), outputs, values)
    assert found.ranked().tolist() == [1, 0, 5]
    assert found.rival[found.ranked()].tolist() == [rare, rare, 1 - rare]


def test_of_several_labels_only_a_missing_one_is_disputed():
    outputs = np.array([[0.01, 0.9], [0.9, 0.8], [0.9, 0.7]])
    values = np.array([[1, 1], [1, 0], [1, 0]])
    found = disputes(MultiLabel((0.5, 0.5)), Decision(threshold=0.4), outputs, values)
    assert (found.ranked().tolist(), found.rival[1]) == ([1], 1)


def test_a_run_holds_the_held_out_answers_in_the_node_tables_order(tmp_path):
    nodes, edges, truth = communities(300, signal=2.0)
    nodes = nodes.assign(label=truth, part=np.array(["train", "val", "test"])[nodes.index // 3 % 3])
    nodes.loc[3, "label"] = "b"
    model = fitted(nodes, edges, split="part")
    write_run(model, tmp_path / "run")
    table, held = pd.read_csv(tmp_path / "run/held_out.csv"), nodes[nodes.part == "val"]
    chances = ["p_a", "p_b", "p_c"]
    assert list(table) == ["id", "known_label", "prediction", "confidence", *chances, "disputed"]
    assert (list(table.id), list(table.known_label)) == (list(held.id), list(held.label))
    own = table.apply(lambda row: row[f"p_{row.known_label}"], axis=1)
    assert table.disputed.tolist() == (table[chances].max(axis=1) - own > 0.5).tolist()
    assert (table.id[0], table.prediction[0], table.disputed[0]) == ("n3", "a", True)
    with pytest.raises(nw.InputError, match=r"Open the held_out\.csv"):
        nw.load(tmp_path / "run").held_out_table()


def test_held_out_values_stay_with_their_rows_and_a_wild_one_is_disputed():
    nodes, edges, _ = communities(120)
    nodes = nodes.assign(
        label=10 * nodes.x, x=nodes.x + np.random.default_rng(1).normal(0, 0.3, 120)
    )
    nodes.loc[7, "label"] += 60
    model = nw.NodeRegressor(effort="fast", epochs=5).fit(read(nodes, edges), "label")
    fit, table = model.fitted_, pd.DataFrame(model.held_out_table()).set_index("id")
    assert list(table)[-3:] == ["lower", "upper", "disputed"]
    assert list(table.index) == list(nodes.id[np.sort(fit.held_nodes)])
    assert table.prediction[nodes.id[fit.held_nodes]].tolist() == fit.held_outputs[:, 0].tolist()
    assert table.disputed["n7"]
    assert table.disputed.sum() <= 4


@pytest.mark.parametrize("kind", [int, bool])
def test_classes_keep_their_type_in_the_table_and_are_text_on_the_page(kind):
    nodes, edges, truth = communities(90)
    nodes["label"] = (truth == "a").astype(kind)
    model = fitted(nodes, edges)
    table = pd.DataFrame(model.held_out_table())
    assert table.known_label.tolist() == nodes.set_index("id").label[table.id].tolist()
    assert {type(x) for x in [*table.known_label, *table.prediction]} == {kind}
    data = embedded(render_report(model.fitted_))
    shown = {data["words"][at] for at in data["known"] + data["prediction"]}
    assert {text.lower() for text in shown} == {str(kind(x)).lower() for x in (0, 1)}
    assert len(shown) == 2


def test_with_nothing_held_out_the_file_has_its_header_alone(tmp_path):
    nodes, edges, truth = communities(30)
    model = fitted(nodes.assign(label=np.where(nodes.index < 3, truth, None)), edges, epochs=1)
    write_run(model, tmp_path / "run")
    assert pd.read_csv(tmp_path / "run/held_out.csv").shape == (0, 8)
