"""Which of a table's columns become a model's features."""

import numpy as np
import pytest

from tensorlap.bundle.reading import read_bundle
from tensorlap.converter import ConversionError
from tensorlap.converter.options import SampleOptions
from tensorlap.converter.samples.slot import Slot
from tensorlap.converter.samples.user_samples import read_user_samples
from tests.support.commands import tensorlap
from tests.support.onnx_models import saved

THREE = Slot("x", np.float32, (None, 3))


def read(folder, text, slot=THREE, **options):
    (folder / "table.csv").write_text(text)
    samples = read_user_samples(SampleOptions([("", folder / "table.csv")], **options), [slot])
    return samples.columns["x"], samples.feeds[0][1]["x"][0].tolist()


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("id,age,height,weight\n7,31,1.5,60\n9,45,2,80", {}),
        ("age,height,weight,PassengerId\n31,1.5,60,A7\n45,2,80,A9", {}),
        ("patient,age,height,weight\n1,31,1.5,60\n2,45,2,80\n3,27,2,70\n4,50,2,75", {}),
        ("age,height,weight,notes\n31,1.5,60,\n45,2,80,", {}),
        ("id,age,height,weight\n7,31,1.5,60\n7,32,1.5,61", {}),
        ("patient_no,age,height,weight\n1001,31,1.5,60\n1002,45,2,80", {}),
        ("ID;age;height;weight;ill\n7;31;1,5;60;0\n9;45;2;80;1", {"truth": "ill"}),
        ("Weight,name,Age,note,Height\n60,Ann,31,,1.5\n80,Bo,45,late,2", {"columns": ["age", "height", "weight"]}),
        ("Export\nheight;weight;age;ill\n1,5;60;31;no\n2;80;45;yes", {"columns": {"x": ["age", "height", "weight"]}, "truth": "ill"}),
    ],
)  # fmt: skip
def test_ids_are_left_out_and_columns_can_be_chosen(text, options, tmp_path):
    assert read(tmp_path, text, **options) == (["age", "height", "weight"], [31, 1.5, 60])


def test_totals_under_the_ids_are_pointed_out(tmp_path):
    (tmp_path / "table.csv").write_text("id,a,b,c\n7,1,2,3\n9,4,5,6\nTotal,5,7,9")
    [warning] = read_user_samples(SampleOptions([("", tmp_path / "table.csv")]), [THREE]).warnings
    assert "line 4, may be totals" in warning


def test_ids_are_features_where_the_user_or_the_model_says_so(tmp_path):
    assert read(tmp_path, "id,age,height\n7,31,2\n9,45,2", columns=["id", "age", "height"])[1] == [7, 31, 2]
    assert read(tmp_path, "user_id,item_id\n7,31\n9,45", Slot("x", np.int32, (None, 2)))[1] == [7, 31]


@pytest.mark.parametrize(
    ("text", "columns", "words"),
    [
        ("id,age,height\n1,31,1.5\n2,45,2", None, "has id, which looks like a column of ids, and 2 other columns"),
        ("id,age,height,weight\n7,31,1.5,\n9,45,2,", None, "has id, which looks like a column of ids"),
        ("a,b,c,d,e\n1,2,3,4,5", None, "List those with --columns"),
        ("a,b,c\n1,2,3", ["a", "b", "z"], "has no column z, of --columns. It has a, b, c"),
        ("a,b,c\n1,2,3", ["a", "b"], "--columns lists 2, and x takes 3"),
        ("a,b,c\n1,2,3", ["a", "b", "A"], "each once"),
        ("a,b,c,d\n1,2,5,3,4", ["a", "b", "c"], "line 2, has 5 values under 4 titles"),
    ],
)
def test_what_does_not_fit_is_named(text, columns, words, tmp_path):
    with pytest.raises(ConversionError, match=words):
        read(tmp_path, text, columns=columns)


def test_the_command_keeps_the_titles_for_the_package(tmp_path):
    model = saved("g (float[n,2] x, float[2,1] W) => (float[n,1] y) { y = MatMul(x, W) }", tmp_path / "m.onnx")
    (tmp_path / "people.csv").write_text("id,height,age\n1,1.5,31\n2,2,45")
    done = tensorlap(
        "convert", model, tmp_path / "out", "--sample", tmp_path / "people.csv", "--columns", "age, height"
    )
    assert "2 rows of age, height: [31, 1.5], [45, 2]" in done.stdout
    assert read_bundle(tmp_path / "out").manifest.columns == {"x": ["age", "height"]}
