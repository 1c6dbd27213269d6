"""The reuse and invalidation of serving arrays between commands. The tests share one shop, and `forget` comes last."""

import shutil
from unittest.mock import patch

import pytest

from pkgraph import Shop
from pkgraph.pipeline.serving import model_cache, store
from tests.support.shops import build_catalog, build_orders


def list_serving_files(shop):
    return sorted(path.name for path in (shop.home.path / store.DIRECTORY_NAME).glob("*"))


def recommend_in_new_command():
    with Shop() as new_shop:
        return new_shop.recommend("A", customer="zoe")


def forbid_graph_read():
    return patch.object(model_cache, "build_shop_arrays", side_effect=AssertionError)


def forbid_model_load():
    return patch.object(model_cache, "read_trained_checkpoint", side_effect=AssertionError)


@pytest.fixture(scope="module")
def trained_shop(module_shop):
    other_orders = build_orders("A", first=100, customer_id="ben")
    module_shop.load(build_catalog(*"ABC"), build_orders(*["AB"] * 5, *["AC"] * 3, customer_id="zoe"), other_orders)
    module_shop.train(settings={"epochs": 1})
    return module_shop


@pytest.fixture
def shop(trained_shop):
    """The shop with current serving arrays for baskets."""
    trained_shop.recommend("A")
    return trained_shop


def test_new_command_reuses_serving_arrays(shop):
    expected = shop.recommend("A", customer="zoe")
    assert expected["target_id"].tolist() == ["B", "C"]
    with forbid_graph_read(), forbid_model_load():
        assert recommend_in_new_command().equals(expected)


def test_second_task_is_built_from_stored_dataset(shop):
    with forbid_graph_read(), Shop() as new_shop:
        assert new_shop.search("item b")["target_id"][0] == "B"


def test_deleted_serving_arrays_are_rebuilt(shop):
    shutil.rmtree(shop.home.path / store.DIRECTORY_NAME)
    assert recommend_in_new_command()["target_id"].tolist() == ["B", "C"]
    assert list_serving_files(shop) == ["basket.safetensors", "shop.safetensors"]


def test_rule_change_applies_without_rebuild(shop):
    rules_path = shop.home.path / "rules.toml"
    rules_path.write_text('[[block]]\nproduct = "B"\n')
    with forbid_graph_read(), forbid_model_load():
        assert recommend_in_new_command()["target_id"].tolist() == ["C"]
        assert shop.recommend("A")["target_id"].tolist() == ["C"]
    rules_path.unlink()


def test_stock_change_applies_without_rebuild(shop):
    shop.load(build_catalog("B", in_stock="no").drop(columns="title"))
    with forbid_graph_read(), forbid_model_load():
        assert recommend_in_new_command()["target_id"].tolist() == ["C"]
        assert shop.recommend("A")["target_id"].tolist() == ["C"]


def test_forget_deletes_serving_arrays(shop):
    assert list_serving_files(shop)
    shop.forget(customers="ben")
    assert not list_serving_files(shop)


def test_arrays_written_after_concurrent_forget_are_deleted(shop):
    write_serving_arrays = store.write_serving_arrays

    def write_after_forget(*arguments):
        shop.forget(customers="zoe")
        write_serving_arrays(*arguments)

    store.delete_serving_arrays(shop.home)
    with patch.object(store, "write_serving_arrays", side_effect=write_after_forget) as write_mock:
        recommend_in_new_command()
    assert write_mock.called
    assert not list_serving_files(shop)
