"""Tests of JOIE, Bio-JOIE and hierarchy embeddings on data frames."""

import numpy as np
import pandas as pd
import pytest
import torch

from pkgraph.api.ontology import Graph, Joie, Options, embed_hierarchy
from pkgraph.errors import InputError
from pkgraph.models.hierarchy.boxes import compute_log_containment

TRIPLE_COLUMNS = ["head", "relation", "tail"]
TYPE_COUNT = 6
ENTITIES_PER_TYPE = 12
SMALL_BUDGET = {"dimensions": 16, "epochs": 8}
CONCEPTS = [f"c{index}" for index in range(TYPE_COUNT)]
HIERARCHY = pd.DataFrame({"child": CONCEPTS, "parent": ["even", "odd"] * (TYPE_COUNT // 2)})
ONTOLOGY = pd.DataFrame({"head": CONCEPTS[:-1], "relation": "before", "tail": CONCEPTS[1:]})
IS_A_TRIPLES = HIERARCHY.set_axis(["head", "tail"], axis=1).assign(relation="is_a")
TERNARY_TREE = pd.DataFrame({"child": range(1, 40), "parent": np.arange(39) // 3})
VARIANT_OPTIONS = [
    {"scorer": "transe"},
    {"scorer": "distmult", "cross": "grouping", "hierarchy": "triples", "add_relations": False},
    {"scorer": "hole", "loss": "margin", "margin": 1, "add_relations": False},
    {"scorer": "transe", "loss": "margin", "cross": "grouping", "hierarchy": "near", "add_relations": False},
]


def generate_graph(prefix):
    """Return a graph and two held-out entities per type. "likes" stays within a type, and "follows" joins the next."""
    rng = np.random.default_rng(0)
    triples = []
    for type_index, head, tail in rng.integers([TYPE_COUNT, ENTITIES_PER_TYPE, ENTITIES_PER_TYPE - 1], size=(500, 3)):
        head_id = f"{prefix}{type_index}-{head}"
        triples.append((head_id, "likes", f"{prefix}{type_index}-{(head + 1 + tail) % ENTITIES_PER_TYPE}"))
        if type_index + 1 < TYPE_COUNT:
            triples.append((head_id, "follows", f"{prefix}{type_index + 1}-{tail}"))
    links = pd.DataFrame(
        [
            (f"{prefix}{type_index}-{index}", concept)
            for type_index, concept in enumerate(CONCEPTS)
            for index in range(ENTITIES_PER_TYPE)
        ],
        columns=["entity", "concept"],
    )
    is_held_out = links["entity"].str.endswith(("-0", "-1"))
    return Graph(pd.DataFrame(triples, columns=TRIPLE_COLUMNS), links[~is_held_out]), links[is_held_out]


GRAPH, TEST_LINKS = generate_graph("e")
SECOND_GRAPH, SECOND_TEST_LINKS = generate_graph("other")


def compute_typing_accuracy(model, links, graph=0):
    return (model.types(links["entity"], graph=graph)["target_id"] == links["concept"].to_numpy()).mean()


@pytest.fixture(scope="module", params=VARIANT_OPTIONS, ids=str)
def options(request):
    return Options(**SMALL_BUDGET, **request.param)


@pytest.fixture(scope="module")
def model(options):
    return Joie(GRAPH, ONTOLOGY, HIERARCHY, options)


@pytest.fixture(scope="module")
def predicted_tails(model):
    return model.complete(pd.DataFrame({"head": TEST_LINKS["entity"], "relation": "likes"}), top=3)


@pytest.fixture(scope="module")
def two_graph_model():
    return Joie([GRAPH, SECOND_GRAPH], ONTOLOGY, HIERARCHY, Options(**SMALL_BUDGET))


def test_types_predicts_held_out_concepts(model, options):
    # Chance is 1/6. The paper's grouping loss has no negatives, so it does not separate adjacent concepts.
    min_accuracy = 0.5 if options.hierarchy == "near" else 0.8
    assert compute_typing_accuracy(model, TEST_LINKS) > min_accuracy


def test_complete_predicts_tails_of_correct_type(predicted_tails):
    assert (predicted_tails["source_id"].str[:2] == predicted_tails["target_id"].str[:2]).mean() > 0.8


def test_complete_returns_probabilities(predicted_tails):
    assert predicted_tails["score"].between(0, 1).all()


def test_complete_excludes_head_from_tails(predicted_tails):
    assert (predicted_tails["source_id"] != predicted_tails["target_id"]).all()


def test_types_supports_two_graphs_with_shared_ontology(two_graph_model):
    assert compute_typing_accuracy(two_graph_model, TEST_LINKS) > 0.8
    assert compute_typing_accuracy(two_graph_model, SECOND_TEST_LINKS, graph=1) > 0.8


def test_types_rejects_entity_of_another_graph(two_graph_model):
    with pytest.raises(InputError, match="'other0-0' is not among"):
        two_graph_model.types(SECOND_TEST_LINKS["entity"])


def test_complete_reconstructs_ontology_triples(two_graph_model):
    predictions = two_graph_model.complete(ONTOLOGY, top=1, graph="ontology")
    assert predictions["target_id"].tolist() == ONTOLOGY["tail"].tolist()


def test_ranks_is_one_for_hierarchy_edges_and_nan_for_unknown_node(two_graph_model):
    ranks = two_graph_model.ranks(pd.concat([IS_A_TRIPLES, IS_A_TRIPLES[:1].assign(head="unknown")]), graph="ontology")
    assert ranks["tail_rank"][:-1].eq(1).all()
    assert ranks.iloc[-1][["tail_rank", "head_rank"]].isna().all()


def test_classify_uses_concepts_for_entities_without_triples():
    test_entities = TEST_LINKS["entity"]
    is_test = GRAPH.triples["head"].isin(test_entities) | GRAPH.triples["tail"].isin(test_entities)
    test_triples = GRAPH.triples[is_test].drop_duplicates()
    options = Options(
        **SMALL_BUDGET, scorer="distmult", predict="relations", add_concepts=True, weights="level", id_dropout=0.5
    )

    def compute_accuracy(links):
        model = Joie(
            Graph(GRAPH.triples[~is_test], links, entities=test_entities), hierarchy=HIERARCHY, options=options
        )
        return (model.classify(test_triples)["relation"] == test_triples["relation"].to_numpy()).mean()

    assert compute_accuracy(None) < 0.7
    assert compute_accuracy(pd.concat([GRAPH.links, TEST_LINKS])) > 0.9


@pytest.mark.parametrize(
    ("values", "message"), [({"scorer": "conve"}, "scorer must be one of"), ({"epochs": 0}, "epochs must be")]
)
def test_options_reject_invalid_value(values, message):
    with pytest.raises(InputError, match=message):
        Options(**values)


@pytest.mark.parametrize(
    ("triples", "message"),
    [(GRAPH.triples[["head", "tail"]], "columns head, relation, tail"), (GRAPH.triples[:0], "needs triples")],
)
def test_joie_rejects_invalid_triples(triples, message):
    with pytest.raises(InputError, match=message):
        Joie(Graph(triples))


def test_types_requires_links():
    model = Joie(Graph(GRAPH.triples), options=Options(epochs=1))
    with pytest.raises(InputError, match="with links"):
        model.types(["e0-0"])


def test_embed_hierarchy_nests_child_boxes_in_parent_boxes():
    embeddings = embed_hierarchy(TERNARY_TREE, "boxes", dimensions=5).set_index("id")
    boxes = torch.tensor(np.stack([np.stack(embeddings["lower"]), np.stack(embeddings["upper"])], 1))
    children = boxes[embeddings.index.get_indexer(TERNARY_TREE["child"].astype(str))]
    parents = boxes[embeddings.index.get_indexer(TERNARY_TREE["parent"].astype(str))]
    assert compute_log_containment(children, parents).exp().mean() > 0.7
    assert compute_log_containment(parents, children).exp().mean() < 0.3


def test_embed_hierarchy_returns_points_inside_ball():
    points = np.stack(embed_hierarchy(TERNARY_TREE, epochs=5)["vector"])
    assert (np.linalg.norm(points, axis=1) < 1).all()


def test_embed_hierarchy_rejects_cycle():
    with pytest.raises(InputError, match="cycle"):
        embed_hierarchy(pd.DataFrame({"child": ["a", "b"], "parent": ["b", "a"]}))
