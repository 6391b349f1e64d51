"""Files of class names, as people save them."""

import numpy as np
import pytest
import tensorflow as tf

from tensorlap.bundle.reading import read_bundle
from tensorlap.converter import ConversionError, convert
from tensorlap.converter.samples.labels import read_labels
from tests.support.graphs import floats, function_of, refusal


def written(folder, content, name="labels.txt"):
    (folder / name).write_bytes(content.encode())
    return folder / name


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("l.txt", "\ufeffcat, tabby\r\n dög \r\n\r\n"),
        ("l.json", '["cat, tabby", " dög "]'),
        ("l.json", '{"1": ["n02", "dög"], "0": ["n01", "cat, tabby"]}'),
        ("l.json", '{"dög": 1, "cat, tabby": 0}'),
        ("l.txt", "0 cat, tabby\n1 dög"),
        ("l.txt", "1\tdög\n\n0\tcat, tabby\n"),
        ("l.txt", "{0: 'cat, tabby',\n 1: 'dög'}\n"),
        ("l.txt", "[1] dög\n[0] cat, tabby"),
        ("l.txt", "0. cat, tabby\n1. dög"),
        ("l.txt", "{\n0: 'cat, tabby',\n1: 'dög',"),
        ("l.csv", 'id,name\n0,"cat, tabby"\n1,dög'),
        ("l.csv", '1.0,dög\n0.0,"cat, tabby"'),
        ("l.csv", "name;id\ndög;1\ncat, tabby;0"),
    ],
)
def test_labels(name, content, tmp_path):
    assert read_labels(written(tmp_path, content, name)) == ["cat, tabby", "dög"]


@pytest.mark.parametrize(
    "names", [["20 km/h", "50 km/h"], ["0", "1", "2"], ["0-9", "10-19"], ["00_cat", "01_dog"], ["grade 1", "grade 0"]]
)
def test_numbers_that_are_part_of_the_names_are_kept(names, tmp_path):
    assert read_labels(written(tmp_path, "\n".join(names))) == names


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("1 cat\n2 dog", "no line for class 0"),
        ("0 cat\n2 dog", "no line for class 1"),
        ("0,cat\n0,dog", "no line for class 1"),
        ("index,mid,display_name\n0,/m/a,cat\n1,/m/b,dog", "has the columns index, mid, display_name"),
        ("02_bird\n00_cat\n01_dog", "not in order"),
        ("0 stars\n1 star\n2 stars", "or part of their names"),
    ],
)
def test_numbers_that_could_mean_two_things_are_named(content, words, tmp_path):
    with pytest.raises(ConversionError, match=words):
        read_labels(written(tmp_path, content))


MODELS = {
    "scores and the best": lambda x: [x * 2, tf.argmax(x, -1)],
    "the best alone": lambda x: tf.argmax(x, -1, tf.int32),
    "scores and a count": lambda x: [x * 2, tf.reduce_sum(tf.cast(x > 0, tf.int32), -1)],
}


@pytest.mark.parametrize("name", MODELS)
def test_an_output_of_integers_does_not_let_the_classes_shift(name, tmp_path):
    model = function_of(MODELS[name], floats(1, 3))
    assert "There are 4 labels" in refusal(model, tmp_path, labels=written(tmp_path, "Animal\ncat\ndog\nbird"))
    assert "line 2, is empty" in refusal(model, tmp_path, labels=written(tmp_path, "cat\n\nbird\n"))
    convert(model, tmp_path / "out", labels=written(tmp_path, "cat\n\ndog\n\nbird\n"))
    assert read_bundle(tmp_path / "out").manifest.labels == ["cat", "dog", "bird"]


def test_where_nothing_shows_the_count_of_classes_a_header_is_named(tmp_path):
    model = function_of(lambda x: x % 3, np.int32([[1]]))
    assert "line 1, could be a header" in refusal(model, tmp_path, labels=written(tmp_path, "label\ncat\ndog\nbird"))
