"""Samples that carry their right answers, and the scores on them."""

import json
import shutil

import keras
import numpy as np
import pytest
import tensorflow as tf

from tensorlap.bundle.reading import read_bundle
from tensorlap.converter import convert
from tensorlap.converter.samples.tally import Tally
from tensorlap.converter.samples.truths import Unfitting, rule_for
from tests.support.classifiers import COLOURS
from tests.support.commands import tensorlap
from tests.support.graphs import encodings, floats, function_of, refusal

X = np.float32([[3, 1, 2], [1, 5, 2], [0, 1, 9], [4, 1, 0], [1, 2, 3]])
TRUTH, NAMES = [0, 1, 2, 0, 1], ["ant", "bee", "cat", "ant", "bee"]  # the highest of each row, but for the last
HIGHEST = function_of(lambda x: x * 2, X)


def test_class_folders_score_every_photo_and_name_the_classes(colours, tmp_path):
    done = tensorlap(
        "convert", colours / "colours.keras", tmp_path, "--sample", colours / "photos", "--quantize", "uint8"
    )
    manifest = read_bundle(tmp_path).manifest
    assert "100% converted, and 100% for the original, on all 120 samples" in done.stdout
    assert (manifest.labels, manifest.image.range, len(manifest.reference.samples)) == (COLOURS, "0,255", 100)
    assert manifest.warnings == []


def test_a_range_that_contradicts_the_model_and_accuracy_near_chance_are_warned_of(colours, tmp_path):
    report = convert(colours / "colours.keras", tmp_path, samples=colours / "photos", image_range="0,1")
    assert report.score.original == pytest.approx(1 / 3, abs=0.05)
    assert ["so photos are scaled twice" in report.warnings[0], "chance is 33.3%" in report.warnings[-1]] == [True] * 2
    scaled = np.random.default_rng(0).random((2, 16, 16, 3))
    assert "the samples look scaled already" in convert(colours / "colours.keras", tmp_path, samples=scaled).warnings[0]


def test_labels_give_the_folders_their_numbers_and_other_folders_cost_a_warning(colours, tmp_path):
    swapped = convert(
        colours / "colours.keras", tmp_path / "out", samples=colours / "photos", labels=["Green", "blue", "red"]
    )
    assert swapped.score.original == pytest.approx(1 / 3)
    shutil.copytree(colours / "photos" / "red", tmp_path / "days" / "monday")
    report = convert(colours / "colours.keras", tmp_path / "out", samples=tmp_path / "days")
    assert report.score is None
    assert report.warnings[0].startswith("The samples were not scored. The samples have 1 classes (monday)")


def test_a_class_matches_its_label_however_its_accent_is_encoded():
    truths = [np.array([name]) for name in ("cafe\u0301", "th\u00e9", "caf\u00e9")]
    rule = rule_for(truths, {"y": X[:1, :2]}, ["the\u0301", "Caf\u00e9"])
    assert [each.item() for each in rule.truths] == [1, 0, 1]


def table(header, rows):
    return "\n".join([header, *rows]) + "\n"


FILES = {
    "y.npz": (lambda path: np.savez(path, x=X, y=TRUTH), None),
    "one-hot.npz": (lambda path: np.savez(path, x_test=X, y_test=np.eye(3)[TRUTH]), None),
    "named.npz": (lambda path: np.savez(path, x0=X, kind=NAMES), "kind"),
    "numbers.csv": (lambda path: path.write_text(table("a,Kind,b,c", [f"{a},{y},{b},{c}" for (a, b, c), y in zip(X, TRUTH, strict=True)])), "kind"),
    "names.csv": (lambda path: path.write_text(table("My data\n;a;b;c;kind", [f"{n};{a:g},0;{b:g};{c:g};{y}" for n, ((a, b, c), y) in enumerate(zip(X, NAMES, strict=True))])), "kind"),
    "records.json": (lambda path: path.write_text(json.dumps([{"x0": x, "kind": y} for x, y in zip(X.tolist(), NAMES, strict=True)])), "kind"),
}  # fmt: skip


@pytest.mark.parametrize("name", FILES)
def test_each_kind_of_file_gives_the_same_accuracy(name, tmp_path):
    write, truth = FILES[name]
    write(tmp_path / name)
    score = convert(HIGHEST, tmp_path / "out", samples=tmp_path / name, truth=truth).score
    assert (score.metric, score.samples, score.original, score.converted) == ("accuracy", 5, 0.8, 0.8)


def test_other_outputs_get_their_mean_error_and_a_stream_keeps_its_state(tmp_path):
    score = convert(HIGHEST, tmp_path, samples=X, truth=2 * X + 0.25).score
    assert (score.metric, score.original, score.converted) == ("mean_error", 0.25, 0.25)
    total = tf.Variable([[0.0] * 3])
    running = function_of(lambda x: total.assign_add(x) + 0.5, X[:1], free=())
    assert convert(running, tmp_path, samples=X, truth=X.cumsum(0)).score.converted == 0.5


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"truth": TRUTH[:4]}, "There are 4 truths for 5 samples"),
        ({"truth": [1, 2, 3, 1, 2]}, "The truth has the class 3, and the model has 3. Number the classes from 0."),
        ({"truth": NAMES, "labels": ["ant", "bee", "dog"]}, "the classes cat, which no label names"),
        ({"truth": np.ones((5, 2)) / 3}, "The first sample's truth has the shape"),
        ({"truth": "kind"}, "Not every sample has a column or array kind"),
        ({"max_accuracy_loss": 0.01}, "--max-accuracy-loss needs samples with their truth"),
        ({"max_accuracy_loss": 1}, "Give a share below 1"),
    ],
)
def test_a_truth_that_does_not_fit_is_refused(options, cause, tmp_path):
    assert cause in refusal(HIGHEST, tmp_path, samples=X, **options)


def test_numbered_folders_that_two_orders_could_mean_are_not_guessed_at():
    with pytest.raises(Unfitting, match="could be in that order, or by number"):
        rule_for([np.array([str(number)]) for number in range(12)], {"y": floats(1, 12)}, None)


@pytest.mark.parametrize("seed", range(20))
def test_a_tally_is_the_plain_accuracy_whatever_form_the_scores_have(seed):
    rng = np.random.default_rng(seed)
    truth, logits = rng.integers(0, 2, 50), rng.normal(0, 2, 50)
    forms = [
        logits[:, None],
        1 / (1 + np.exp(-logits[:, None])),
        np.stack([-logits, logits], 1),
        (logits > 0).astype("int32"),
    ]
    for y in forms:
        tally = Tally(rule_for(list(truth[:, None]), {"y": y[:1]}, None))
        for index in range(50):
            tally.add(index, {"y": y[index : index + 1]})
        assert tally.value == ((logits > 0) == truth).mean()


def test_quantising_goes_as_far_as_accuracy_allows(tmp_path):
    # One large weight, which no input uses, leaves eight bits too coarse for the others.
    keras.utils.set_random_seed(0)
    model = keras.Sequential([keras.Input((40,)), keras.layers.Dense(30, use_bias=False)])
    kernel, x = model.get_weights()[0], floats(200, 40)
    kernel[0, 0], x[:, 0] = 30, 0
    model.set_weights([kernel])
    truth = (x @ kernel).argmax(1)
    for loss, expected in ((0.5, {"uint8"}), (0.01, {"float16"})):
        report = convert(model, tmp_path, samples=x, truth=truth, max_accuracy_loss=loss, quantize="uint8")
        assert set(encodings(tmp_path).values()) - {"float32", None} == expected
        assert (report.score.original, 1 - loss <= report.score.converted) == (1, True)
        assert (report.score.converted < 0.99) == (loss == 0.5)


def test_a_wrong_or_forgotten_column_of_truth_is_pointed_out(tmp_path):
    table, total = tmp_path / "homes.csv", function_of(lambda x: x[:, :1] + x[:, 1:], floats(1, 2))
    table.write_text("age,rooms,price\n" + "".join(f"{age},{age % 3},{age + age % 3}\n" for age in range(10, 30)))
    assert convert(total, tmp_path / "right", samples=table, truth="price").warnings == []
    [warning] = convert(total, tmp_path / "wrong", samples=table, truth="rooms").warnings
    assert "always answering the mean" in warning
    assert "from age to price, and x0 takes 2. List those with --columns" in refusal(
        total, tmp_path / "out", samples=table
    )
    assert "It starts with age, rooms" in refusal(total, tmp_path / "out", samples=table, truth="prise")
