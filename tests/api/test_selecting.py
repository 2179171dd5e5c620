"""A name chooses the same nodes from a model as from stored draws, which have no model."""

import pytest

from bugs_cli import BugsError, compile_model
from bugs_cli.api.selecting import positions_in, select

GRID = "model { for (i in 1:2) { for (j in 1:3) { B[i, j] ~ dnorm(0, 1) } } }"


@pytest.fixture(scope="module")
def graph():
    return compile_model(text=GRID).graph


@pytest.mark.parametrize("text", ["B", "B[,]", "B[2,]", "B[,2:3]", "B[1,3]"])
def test_stored_nodes_are_named_as_a_model_names_them(graph, text):
    stored = select(graph, "B")
    assert stored.take(positions_in(stored, text)).names == select(graph, text).names


def test_a_variable_of_a_coda_file_may_have_any_name(graph):
    stored = select(graph, "B")._replace(variable="log-odds")
    assert positions_in(stored, "log-odds[2,1:2]").tolist() == [3, 4]
    assert positions_in(stored, "log[2,1:2]").size == 0


def test_an_index_that_needs_the_model_is_refused(graph):
    with pytest.raises(BugsError, match="as numbers"):
        positions_in(select(graph, "B"), "B[1,1:K]")
