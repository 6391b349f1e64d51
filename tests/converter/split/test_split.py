"""Cutting a model into parts."""

from functools import partial

import keras
import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given, settings
from hypothesis import strategies as st
from keras import layers

from tensorlap.bundle.reading import read_bundle
from tensorlap.converter import ConversionError, convert
from tensorlap.converter.graph.execution import run_graph
from tensorlap.converter.options import ConvertOptions, LoadOptions
from tensorlap.converter.sources.loading import loaded, read_graph
from tensorlap.converter.split.partition import partition
from tensorlap.converter.split.writing import split_into_bundles, split_into_saved_models
from tests.support.commands import error_of, tensorlap
from tests.support.graphs import floats, function_of


def parts_of(source, *at):
    with loaded(source, LoadOptions()) as model:
        return partition(read_graph(model, LoadOptions()), at)


def ports(parts):
    return [(list(part.inputs), list(part.outputs)) for part in parts]


def chained(runs, inputs, feed):
    pool = dict(feed)
    for run, names in zip(runs, inputs, strict=True):
        pool |= (found := run({name: pool[name] for name in names}))
    return found


@pytest.fixture(scope="module")
def residual():
    x = keras.Input((4,), name="x")
    a = layers.Dense(4, name="a")(x)
    c = layers.Dense(4, name="c")(layers.Dense(4, name="b")(a))
    return keras.Model(x, layers.Dense(2, name="y")(layers.Add(name="skip")([a, c])))


@pytest.fixture(scope="module")
def recommender():
    user, items = keras.Input((), dtype="int32", name="user"), keras.Input((5,), dtype="int32", name="items")
    age = keras.Input((1,), name="age")
    history = layers.LSTM(8)(layers.Embedding(400, 8, mask_zero=True, name="item_table")(items))
    joined = layers.Concatenate()([layers.Embedding(300, 8, name="user_table")(user), history, age])
    return keras.Model([user, items, age], layers.Dense(1, name="score")(joined), name="recommender")


def test_a_cut_that_does_not_separate_names_the_edges_and_its_advice_works(residual):
    with pytest.raises(
        ConversionError, match=r"does not separate[\s\S]*- (a/BiasAdd\S*) → skip/Add\n.*--at \1$"
    ) as refusal:
        parts_of(residual, "b")
    advised = str(refusal.value).split()[-1]
    assert ports(parts_of(residual, "b", advised)) == [(["x"], ["b", advised]), (["b", advised], ["y"])]


def test_cuts_one_after_another_make_more_parts(residual):
    assert ports(parts_of(residual, "skip", "a")) == [(["x"], ["a"]), (["a"], ["skip"]), (["skip"], ["y"])]


def test_an_input_that_both_sides_read_crosses_the_cut_unless_it_is_named():
    function = function_of(lambda x: x + tf.tanh(x, "squash"), floats(1, 4))
    with pytest.raises(ConversionError, match="x0 → add"):
        parts_of(function, "squash")
    assert ports(parts_of(function, "squash", "x0")) == [(["x0"], ["squash"]), (["x0", "squash"], ["output"])]


@pytest.mark.parametrize(
    ("at", "words"),
    [
        ((), "no embedding lookup"),
        (("y",), "nothing comes after"),
        (("x",), "nothing comes before"),
        (("skp",), "Did you mean skip"),
    ],
)
def test_a_useless_cut_is_refused(residual, at, words):
    with pytest.raises(ConversionError, match=words):
        parts_of(residual, *at)


@settings(max_examples=40)
@given(reads=st.lists(st.tuples(st.integers(0, 9), st.integers(0, 9)), min_size=3, max_size=7), data=st.data())
def test_any_cut_of_any_graph_is_refused_or_keeps_the_answer(reads, data):
    def formula(x):
        values = [x]
        for number, (a, b) in enumerate(reads):
            values.append(tf.add(tf.sin(values[-1 - a % 2 % len(values)]), values[b % len(values)], f"n{number}"))
        return values[-1]

    at = data.draw(
        st.lists(st.sampled_from(["x0", *(f"n{number}" for number in range(len(reads)))]), min_size=1, max_size=4)
    )
    x = floats(1, 3)
    try:
        parts = parts_of(function_of(formula, x), *at)
    except ConversionError:
        return
    found = chained([partial(run_graph, part) for part in parts], [part.inputs for part in parts], {"x0": x})
    np.testing.assert_allclose(found["output"], formula(x), atol=1e-6)
    work = [node.name for part in parts for node in part.nodes() if node.inputs]
    assert len(work) == len(set(work))


def test_by_default_the_tables_go_into_the_first_bundle(recommender, tmp_path):
    for _ in range(2):  # the second replaces the first
        first, second = split_into_bundles(recommender, ConvertOptions(tmp_path / "out"), [], print)
    assert [port.name for port in first.inputs] == ["user", "items"]
    assert [port.name for port in second.inputs][:2] == ["items", "age"]
    assert first.weight_bytes >= 4 * 700 * 8 > 5 * second.weight_bytes
    whole = read_bundle(tmp_path / "out")
    assert [part.manifest.name for part in whole.parts] == ["recommender part 1", "recommender part 2"]

    (tmp_path / "out/part-2/notes.txt").write_text("mine")
    with pytest.raises(ConversionError, match=r"part-2/notes\.txt"):
        convert(recommender, tmp_path / "out")


def test_saved_models_with_loops_and_tables_give_the_models_answers(recommender, tmp_path):
    word = keras.Input((), dtype="string", name="word")
    ids = layers.StringLookup(vocabulary=["a", "b"])(word)
    words = keras.Model(word, layers.Dense(1)(layers.Embedding(3, 2)(ids)))
    samples = {"user": np.int32([1, 2]), "items": np.int32([[1, 2, 3, 0, 0], [9, 8, 7, 6, 5]]), "age": floats(2, 1)}
    for name, model, feed in (("a", recommender, samples), ("b", words, {"word": np.array(["b", "?"], object)})):
        split_into_saved_models(model, ConvertOptions(tmp_path / name), [], print)
        saved = [tf.saved_model.load(str(tmp_path / name / f"part-{number}")) for number in (1, 2)]
        calls = [each.signatures["serving_default"] for each in saved]
        tensors = {key: tf.constant(value) for key, value in feed.items()}
        [found] = chained(
            [lambda given, call=call: call(**given) for call in calls],
            [call.structured_input_signature[1] for call in calls],
            tensors,
        ).values()
        np.testing.assert_allclose(found, model(list(tensors.values())), atol=1e-6)


def test_the_command_refuses_early_and_writes_nothing(bundle, trained_file, tmp_path):
    assert "converted already" in error_of("split", bundle, tmp_path / "out")
    assert "is not empty" in error_of("split", trained_file, bundle, "--saved-model")
    assert "is for a split model" in error_of("bench", bundle, "--chain", "wasm,webgl")
    assert not (tmp_path / "out").exists()


def test_inspect_writes_graphs_for_tensorboard(trained_file, tmp_path):
    tensorlap("inspect", trained_file, "--tensorboard", tmp_path / "logs")
    for run, op in (("source", "MatMul"), ("browser", "_FusedMatMul")):
        [file] = (tmp_path / "logs" / run).glob("*tfevents*")
        _, event = tf.compat.v1.train.summary_iterator(str(file))
        nodes = {node.name: node for node in tf.compat.v1.GraphDef.FromString(event.graph_def).node}
        assert nodes["logits/MatMul"].op == op
        assert {name.partition(":")[0] for node in nodes.values() for name in node.input} <= nodes.keys()
