import numpy as np
import pytest

from hopenb import ArgumentError
from hopenb.category.attributes import learned_mapping, neighbour_graph, random_mapping
from hopenb.category.fisher import Vocabulary, dense_rgb_sift
from hopenb.category.linear import principal_axes, ridge
from hopenb.category.table import table_mapping
from tests import naive
from tests.scenes import patch


def test_the_graph_joins_mutual_neighbours_only():
    angles = np.array([0, 0.1, 0.3, 1.5, 1.55])
    graph = neighbour_graph(np.column_stack([np.cos(angles), np.sin(angles)]).repeat(2, axis=0), np.arange(10) // 2)
    assert np.argwhere(np.triu(graph)).tolist() == [[0, 1], [3, 4]]


def test_one_eigendecomposition_gives_the_greedy_columns(rng):
    graph = np.triu(rng.uniform(size=(9, 9)), 1)
    graph += graph.T
    expected = naive.greedy_attributes(graph, 20, 9 / graph.sum(axis=1).mean(), 0.3 * 9)
    np.testing.assert_allclose(np.abs((learned_mapping(graph, 20, 1, 0.3) * expected).sum(axis=0)), 1, atol=1e-4)


def test_random_attributes_halve_the_instances():
    mapping = random_mapping(10, 50)
    assert (mapping.sum(axis=0) == 0).all()
    assert len(np.unique(mapping, axis=1).T) > 30


@pytest.mark.parametrize("shape", [(30, 6), (6, 30)])
def test_ridge_and_pca_on_either_side_of_the_data(rng, shape):
    rows, targets = rng.normal(size=shape), rng.normal(size=(shape[0], 2))
    x = rows - rows.mean(axis=0)
    weights = np.linalg.solve(x.T @ x + 0.01 * (x**2).sum() * np.eye(shape[1]), x.T @ targets)
    np.testing.assert_allclose(ridge(rows, targets, 0.01)(rows), x @ weights, atol=1e-4)
    np.testing.assert_allclose(np.abs(principal_axes(rows, 3).axes), np.abs(np.linalg.svd(x)[2][:3]), atol=1e-4)


def test_fisher_vectors_follow_their_definition():
    descriptors = dense_rgb_sift(patch())
    words = Vocabulary.fit(descriptors, 6, 4)
    points = (descriptors[:99] - words.mean) @ words.axes.T
    expected = naive.fisher_vector(points.astype(float), words.priors, words.centres, words.deviations)
    np.testing.assert_allclose(words.encode(descriptors[:99]), expected, atol=2e-3)


TABLE = "item,heel,height,colour\nboot,yes,1.5,red\nclog,no,2.25,blue\nmüle,no,3,green\n"


@pytest.mark.parametrize(
    "contents",
    [
        TABLE.replace(",", ";").replace(".", ",").replace("\n", "\r\n").encode("utf-8-sig"),
        TABLE.replace(",", "\t").encode("utf-16"),
        ("Shoes, spring\n\n" + TABLE.replace("\n", ",,\n,,,\n")).encode(),
        "".join(
            f",{line}\n" for line in TABLE.replace("no", ' "No"'.strip()).replace("yes", " YES ").splitlines()
        ).encode(),
    ],
    ids=["semicolons", "utf-16", "title and empty rows", "indented and quoted"],
)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, contents):
    (tmp_path / "clean.csv").write_text(TABLE, "utf-8")
    (tmp_path / "saved.csv").write_bytes(contents)
    clean = table_mapping(tmp_path / "clean.csv", ["boot", "clog", "müle"])
    assert np.sign(clean).T.tolist() == [[1, -1, -1], [-1, 0, 1], [1, -1, -1], [-1, 1, -1], [-1, -1, 1]]
    np.testing.assert_allclose(table_mapping(tmp_path / "saved.csv", ["boot", "clog", "müle"]), clean)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,1\nb,2\n", "instance 'c'"),
        ("a;1,200\nb;9\nc;3", "row 1: 1,200"),
        ("a,1\nb,1\nc,1", "no column"),
        ("a,1\nb,n/a\nc,2", "row 2: 'n/a'"),
    ],
)
def test_a_table_that_cannot_be_used_says_why(tmp_path, text, message):
    (tmp_path / "table.csv").write_text(text)
    with pytest.raises(ArgumentError, match=message):
        table_mapping(tmp_path / "table.csv", ["a", "b", "c"])
