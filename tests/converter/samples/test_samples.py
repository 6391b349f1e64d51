"""Sample files as people save them."""

import json
import pickle
import sys

import keras
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from tensorlap.bundle.reading import read_bundle
from tensorlap.converter import ConversionError, convert
from tensorlap.converter.commands.summary import print_report
from tensorlap.converter.options import SampleOptions
from tensorlap.converter.samples.slot import Slot
from tensorlap.converter.samples.user_samples import read_user_samples
from tests.support.graphs import contents, floats, model_json, reference_of, refusal

ROWS = [[1.5, -2, 0.25], [4, 5000, 6.125]]
ONE = Slot("x", np.float32, (None, 1))
VECTOR, PHOTO = Slot("x", np.float32, (None, 3)), Slot("x", np.float32, (None, 2, 4, 3))


def read(path, *slots, name="", **options):
    feeds = read_user_samples(SampleOptions([(name, path)], **options), slots).feeds
    return {slot.name: np.concatenate([feed[slot.name] for _, feed in feeds]).tolist() for slot in slots}


def written(folder, name, content):
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder / name


@pytest.mark.parametrize(
    "text",
    [
        "1.5,-2,0.25\n4,5000,6.125",
        "\ufeffa,b,c\r\n1.5,-2,0.25\r\n\r\n4,5e3,6.125\r\n,,\r\n",
        "sep=;\nSensor export, March;;\nA;B;C\n1,5;-2;0,25\n4;5000;6,125\n",
        "Export,2026\n\na,b,c\n1.5,-2,0.25\n4,5000,6.125",
        '"1,5","-2","0,25"\n"4","5000","6,125"',
        "1,5\t−2\t0,25\n4\t5000\t6,125".encode("utf-16"),
        "Größe;b;c\n1.5;-2;0.25;\n4;5000;6.125;".encode("cp1252"),
        ",0,1,2\n0,1.5,-2,0.25\n1,4,5000,6.125",
        "0,1,2\n1.5,-2,0.25\n4,5000,6.125",
        "# by numpy\n1.5e+00 -2.0e+00 2.5e-01\n4.0e+00 5.0e+03 6.125e+00\n",
    ],
)
def test_csv_as_it_is_saved(text, tmp_path):
    assert read(written(tmp_path, "s.csv", text), VECTOR) == {"x": ROWS}


@settings(max_examples=40)
@given(
    st.lists(st.lists(st.floats(-1e6, 1e6, width=32), min_size=3, max_size=3), min_size=1, max_size=4),
    st.sampled_from([(",", "."), (";", ","), (";", "."), ("\t", ","), ("\t", ".")]),
    st.sampled_from(["", "a{0}b{0}c\n", "A title\n\na{0}b{0}c\n"]),
)
def test_any_table_comes_back_as_it_was_written(tmp_path_factory, rows, marks, heading):
    lines = [marks[0].join(f"{value:.9e}".replace(".", marks[1]) for value in row) for row in rows]
    path = written(tmp_path_factory.mktemp("table"), "s.csv", heading.format(marks[0]) + "\n".join(lines))
    assert read(path, VECTOR) == {"x": rows}


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("s.csv", "1,2,3,0\n4,5,6,1", r"has the shape \[2, 4\], and the input x takes \[\?, 3\]"),
        ("s.csv", "1,2,3\n4,5", "line 2, has 2 values where others have 3"),
        ("s.csv", "1,,3\n4,5,6", "line 1, has an empty cell"),
        ("s.csv", "1,n/a,3\n4,5,6", "line 1, has 'n/a'"),
        ("s.csv", "#DIV/0!,2,3\n4,5,6", "line 1, has '#DIV/0!'"),
        ("s.csv", "1,234\t2\t3", "could mean 1.234 or 1234"),
        ("s.csv", "1.234;2;3", "could mean 1.234 or 1234"),
        ("s.csv", "1.234,5;2,5;3", "'1.234,5', which is not a plain number"),
        ("s.csv", "\n\n", "holds no values"),
        ("s.csv", "a,b,c", "holds no values"),
        ("s.csv", "NaN,NaN,NaN\n4,5,6", "line 1, has 'NaN'"),
        ("s.csv", "a,b,c\nnan,nan,nan\n4,5,6", "line 2, has 'nan'"),
        ("s.csv", "a,b,c\nlost,lost,lost\n4,5,6", "line 2, could be a second header"),
        ("s.csv", "1,2,3\n#4,5,6\n7,8,9", "line 2, has '#4'"),
        ("s.json", "[[1, 2, null]]", "holds a null"),
        ("s.json", '[[1, 2, "3"]]', "text among numbers"),
        ("s.json", "[[1, 2, NaN]]", "holds nan"),
        ("s.json", '{"a": [1], "b": [2]}', "holds a, b, and the model's inputs are x"),
        ("s.json", "[[1, 2", "not valid JSON"),
        ("s.npy", b"\x93NUMPY\x01", "not a whole NumPy file"),
        ("s.npy", "junk", "not a whole NumPy file"),
        ("s.npy", pickle.dumps(ROWS), "pickled"),
        ("s.xlsx", "", "not a kind of sample"),
        ("s.png", "", "not an image's shape"),
    ],
)
def test_what_is_ambiguous_or_ill_shaped_is_named(name, content, message, tmp_path):
    with pytest.raises(ConversionError, match=message):
        read(written(tmp_path, name, content), VECTOR)


@pytest.mark.parametrize(
    ("name", "text", "slot", "expected", "warns"),
    [
        ("s.csv", "0\n0.5\n1.0", Slot("x", np.float32, (None, None, 1)), [[[0], [0.5], [1]]], True),
        ("s.csv", "0,1,2\n5,9,7", VECTOR, [[0, 1, 2], [5, 9, 7]], True),
        ("s.csv", "temp\n20,5\n21", Slot("x", np.float32, (None, None, 1)), [[[20.5], [21]]], False),
        ("s.csv", "x\n20,5\n21,25", ONE, [[20.5], [21.25]], False),
        ("s.csv", "20,5\n21", ONE, [[20.5], [21]], False),
        ("s.csv", ",height\n0,170\n1,182", ONE, [[170], [182]], False),
        ("s.csv", "Unnamed: 0,height\n0,170\n1,182", ONE, [[170], [182]], False),
        ("s.csv", ",a,b,c\n2024-05-01,1,2,3\n2024-05-02,4,5,6", VECTOR, [[1, 2, 3], [4, 5, 6]], False),
        ("s.csv", "x,sold\n170,1\n182,0", ONE, [[170], [182]], False),
        ("s.csv", "x in cm\n170\n182", ONE, [[170], [182]], False),
        ("s.csv", "height,\n1.5,\n2.5,", ONE, [[1.5], [2.5]], False),
        ("s.csv", 'height\n170\n""\n182', ONE, [[170], [182]], True),
        ("s.csv", "400,550,700\n0.5,0.25,1", VECTOR, [[400, 550, 700], [0.5, 0.25, 1]], True),
        ("s.csv", "Sales\n1998,1999,2000\n7,5,6", VECTOR, [[1998, 1999, 2000], [7, 5, 6]], True),
        ("s.csv", "7,5,6\n1,9,2", VECTOR, [[7, 5, 6], [1, 9, 2]], False),
        ("s.csv", "Export\n20,5\n21,25", Slot("x", np.float32, (None, 2)), [[20, 5], [21, 25]], False),
        ("s.csv", "review\nbad", Slot("x", object, (None, 1)), [[b"review"], [b"bad"]], True),
        ("s.txt", "good, very\nbad", Slot("x", object, (None,)), [b"good, very", b"bad"], False),
    ],
)
def test_a_first_line_or_a_comma_that_could_be_read_two_ways(name, text, slot, expected, warns, tmp_path):
    path = written(tmp_path, name, text)
    assert read(path, slot) == {"x": expected}
    assert bool(read_user_samples(SampleOptions([("", path)]), [slot]).warnings) == warns


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("height,sold\n170,1\n182,0", "line 1, has the columns height, sold, and x takes one value"),
        ("170,1\n182,0", "line 1, has 170,1, which could be one number or two"),
        ("height,sold\n170,1\n182", "line 3, has 1 values where others have 2"),
        ("pay\n870\n4,100", "line 3, has 4,100, which could mean 4.100 or 4100"),
        ("x\n4,100\n2,300", "line 2, has 4,100, which could mean"),
        ("height\nabout 170\n182", "line 2, could be a second header"),
        ("<0.1\n0.5", "line 1, has '<0.1'"),
    ],
)
def test_for_one_value_a_comma_is_never_guessed(text, message, tmp_path):
    with pytest.raises(ConversionError, match=message):
        read(written(tmp_path, "s.csv", text), ONE)


@pytest.mark.parametrize(
    "text",
    [
        "ticket,tags,n\n#7,red|big,1\n#8,blue|small,2",
        "#,tags,n\n1,red|big,1\n2,blue|small,2",
        "n;tags;note\n1;red|big;a, b, c\n2;blue|small;",
    ],
)
def test_the_header_settles_the_delimiter_and_no_row_is_a_comment(text, tmp_path):
    slots = Slot("tags", object, (None,)), Slot("n", np.int32, (None,))
    assert read(written(tmp_path, "s.csv", text), *slots) == {"tags": [b"red|big", b"blue|small"], "n": [1, 2]}


@pytest.mark.parametrize("shape", [(None,), (None, 1), (None, None), (1,), ()])
def test_each_line_of_text_is_a_sample(shape, tmp_path):
    path = written(tmp_path, "s.txt", 'Warm, and "dry".\nCold\n')
    feeds = read_user_samples(SampleOptions([("", path)]), [Slot("x", object, shape)]).feeds
    assert [feed["x"].item() for _, feed in feeds] == [b'Warm, and "dry".', b"Cold"]


@pytest.mark.parametrize(("last", "warns"), [("Total,3.5,30", True), ("Cy,3.5,31", False), ("3,3.5,30", False)])
def test_a_row_of_totals_is_pointed_out(last, warns, tmp_path):
    path = written(tmp_path, "s.csv", f"name,a,b\nAl,1.5,10\nBo,2,20\n{last}")
    found = read_user_samples(SampleOptions([("", path)]), [Slot(name, np.float32, (None, 1)) for name in "ab"])
    assert ["line 4, may be totals" in warning for warning in found.warnings] == [True] * warns


@pytest.mark.parametrize(("text", "message"), [("a,b\n1,2\n3,4,5\n6,7", "line 3, has 3 values"), ("", "no values")])
def test_the_line_at_fault_is_the_one_that_is_named(text, message, tmp_path):
    with pytest.raises(ConversionError, match=message):
        read(written(tmp_path, "s.csv", text), *(Slot(name, np.float32, (None, 1)) for name in "ab"))


@pytest.mark.parametrize(
    ("first", "second", "row", "kept", "warns"),
    [
        ("a,b,c", "C;a;b\n4;5;6", [5, 6, 4], ["a", "b", "c"], False),
        ("a,b,c", ",c,b,a\n0,4,5,6", [6, 5, 4], ["a", "b", "c"], False),
        ("a,b,c", "c,b,other\n4,5,6", [4, 5, 6], ["a", "b", "c"], True),
        ("a,b,c", "a,a,b\n4,5,6", [4, 5, 6], ["a", "b", "c"], True),
        ("a,b,c", "4,5,6", [4, 5, 6], ["a", "b", "c"], False),
        ("a,A,c", "c,a,a\n4,5,6", [4, 5, 6], None, False),
    ],
)
def test_a_later_table_is_put_in_the_order_of_the_first_header(first, second, row, kept, warns, tmp_path):
    written(tmp_path, "1.csv", f"{first}\n1.5,2,3")
    written(tmp_path, "2.csv", second)
    found = read_user_samples(SampleOptions([("", tmp_path)]), [VECTOR])
    assert (found.feeds[1][1]["x"].tolist(), found.columns.get("x"), len(found.warnings)) == ([row], kept, warns)


def test_a_record_that_lacks_a_key_is_named(tmp_path):
    path = written(tmp_path, "s.json", '[{"x": 1, "z": 2}, {"z": 3}, {"x": 4}]')
    with pytest.raises(ConversionError, match="record 2, has no value for x"):
        read(path, ONE, Slot("z", np.float32, (None, 1)))


@pytest.mark.parametrize(("features", "targets"), [("x", "y"), ("X_test", "y_test")])
def test_a_data_set_gives_its_x_to_the_only_input(features, targets, tmp_path):
    np.savez(tmp_path / "s.npz", **{targets: [0, 1], features: ROWS})
    slot = Slot("input", np.float32, (None, 3))
    assert read(tmp_path / "s.npz", slot) == {"input": ROWS}
    with pytest.raises(ConversionError, match="Name each array after its input"):
        read(tmp_path / "s.npz", slot, Slot("mask", np.float32, (None, 3)), name="mask")


@pytest.mark.skipif(sys.platform == "win32", reason="links need a privilege there")
def test_links_to_folders_are_followed_once(tmp_path):
    for number, name in enumerate(["set/cats", "elsewhere", "."]):
        (tmp_path / name).mkdir(parents=True, exist_ok=True)
        np.save(tmp_path / name / "s.npy", [[number]])
    for link, target in {"set/dogs": "elsewhere", "elsewhere/back": "set", "set/up": ".", "set/owls": "gone"}.items():
        (tmp_path / link).symlink_to(tmp_path / target)
    found = read_user_samples(SampleOptions([("", tmp_path / "set")]), [ONE])
    assert [feed["x"].item() for _, feed in found.feeds] == [0, 1]
    assert found.readings == ["2 files in set: cats/s.npy, dogs/s.npy"]
    assert found.warnings == [f"{tmp_path / 'set/owls'} is a link to nothing, and was left out."]


def test_convert_says_what_it_read(tmp_path, capsys):
    path = written(tmp_path, "s.csv", ",height\n0,170\n1,182.5")
    report = convert(keras.Sequential([keras.Input((1,)), keras.layers.Dense(1)]), tmp_path / "out", samples=path)
    assert (report.sample_count, report.samples_read) == (2, ["2 rows of height: 170, 182.5"])
    print_report(report, with_passes=False)
    assert "2 rows of height: 170, 182.5" in capsys.readouterr().out
    many = read_user_samples(SampleOptions([("", np.arange(16).reshape(4, 4))]), [Slot("x", np.int32, (None, 4))])
    assert many.readings == ["4 samples of x: [0, 1, 2, …], [4, 5, 6, …], [8, 9, 10, …], …"]


def test_a_colour_image_is_not_taken_for_a_stack_of_grey_ones():
    with pytest.raises(ConversionError, match=r"has the shape \[8, 8, 3\]"):
        read(floats(8, 8, 3), Slot("x", np.float32, (None, None, None, 1)))


def test_an_array_of_objects_is_never_unpickled(tmp_path):
    class Trap:
        def __reduce__(self):
            return open, (str(tmp_path / "sprung"), "w")

    np.save(tmp_path / "s.npy", np.array([Trap()]))
    np.savez(tmp_path / "s.npz", x=np.array([Trap()]))
    for name in ("s.npy", "s.npz"):
        with pytest.raises(ConversionError, match="pickled Python objects"):
            read(tmp_path / name, VECTOR)
    assert not (tmp_path / "sprung").exists()


@pytest.mark.parametrize(
    ("found", "wanted", "samples"),
    [
        ((5, 4, 4, 1), (None, 4, 4, 1), [(1, 4, 4, 1)] * 5),
        ((4, 4, 1), (None, 4, 4, 1), [(1, 4, 4, 1)]),
        ((2, 4, 4), (None, 4, 4, 1), [(1, 4, 4, 1)] * 2),
        ((4, 4), (1, 4, 4, 1), [(1, 4, 4, 1)]),
        ((4, 3), (2, 3), [(2, 3)] * 2),
        ((2, 1, 3), (1, 3), [(1, 3)] * 2),
        ((100,), (None,), [(100,)]),
        ((2,), (), [()] * 2),
    ],
)
def test_a_batch_axis_may_be_there_or_not(found, wanted, samples):
    feeds = read_user_samples(SampleOptions([("", floats(*found))]), [Slot("x", np.float32, wanted)]).feeds
    assert [feed["x"].shape for _, feed in feeds] == samples


def test_several_inputs_by_name(tmp_path):
    slots = Slot("age", np.int64, (None, 1)), Slot("town", object, (None,))
    expected = {"age": [[30], [41]], "town": [b"Graz", "Köln".encode()]}
    np.savez(tmp_path / "s.npz", age=[[30], [41]], town=["Graz", "Köln"], label=[0, 1])
    records = [{"age": 30, "town": "Graz"}, {"age": [41], "town": "Köln"}]
    for path in (
        tmp_path / "s.npz",
        written(tmp_path, "s.csv", "People\nTown;label;Age\nGraz;0;30\nKöln;1;41"),
        written(tmp_path, "s.json", json.dumps({"instances": records}).encode("utf-8-sig")),
    ):
        assert read(path, *slots) == expected
    with pytest.raises(ConversionError, match="2 for age, 0 for town"):
        read(tmp_path / "s.npz", *slots, name="age")
    with pytest.raises(ConversionError, match=r"holds 1\.5, which the int64 input age"):
        read([[1.5]], slots[0])


def test_photos_grey_transparent_deep_or_rotated(tmp_path):
    pixels = np.arange(24, dtype="uint8").reshape(2, 4, 3) * 10
    grey, exif = pixels[..., 0], Image.Exif()
    exif[0x0112] = 6
    clear = np.dstack([pixels, np.full((2, 4), 255, "uint8")])
    clear[0, 0, 3] = 0
    on_white = pixels.copy()
    on_white[0, 0] = 255
    for array, saving, expected in (
        (pixels, {}, pixels),
        (np.rot90(pixels), {"exif": exif}, pixels),
        (grey, {}, np.dstack([grey] * 3)),
        (grey.astype("uint16") * 257, {}, np.dstack([grey] * 3)),
        (clear, {}, on_white),
    ):
        Image.fromarray(array).save(tmp_path / "p.png", **saving)
        assert read(tmp_path / "p.png", PHOTO, image_range="0,255")["x"] == [expected.tolist()]


@pytest.mark.parametrize(("named", "mode"), [("-1,1", "tf"), ("torch", "torch"), ("caffe", "caffe")])
def test_the_ranges_are_those_of_keras(named, mode, tmp_path):
    pixels = np.arange(24, dtype="uint8").reshape(2, 4, 3) * 10
    Image.fromarray(pixels).save(tmp_path / "p.png")
    expected = keras.applications.imagenet_utils.preprocess_input(pixels[None].astype("float32"), mode=mode)
    np.testing.assert_allclose(read(tmp_path / "p.png", PHOTO, image_range=named)["x"], expected, atol=1e-4)


@pytest.mark.parametrize(("how", "corner", "edge"), [("stretch", 50, 50), ("crop", 200, 200), ("pad", 0, 50)])
def test_a_wide_photo_is_stretched_cropped_or_padded(how, corner, edge, tmp_path):
    Image.fromarray(np.tile(np.repeat(np.uint8([50, 200, 200, 200, 50]), 20), (40, 1))).save(tmp_path / "p.png")
    slot = Slot("x", np.uint8, (None, 1, 10, 10))
    [[found]] = read(tmp_path / "p.png", slot, image_resize=how)["x"]
    assert (found[0][0], found[5][0]) == (corner, edge)


def test_a_folder_of_photos_becomes_the_reference_and_model_only_leaves_it_out(trained_file, tmp_path):
    for number in range(3):
        (tmp_path / f"photos/class{number}").mkdir(parents=True)
        Image.new("L", (30, 20), 51 * number).save(tmp_path / f"photos/class{number}/private.JPG", "JPEG")
    for litter in (".DS_Store", "index.csv", "class0/._private.JPG", "new.heic"):
        (tmp_path / "photos" / litter).write_text("litter")
    options = {"samples": tmp_path / "photos", "labels": ["low", "high"]}
    assert "with --image-range" in refusal(trained_file, tmp_path, **options)
    options["image_range"] = "0,1"
    assert "3 labels, and the model gives 2 scores" in refusal(
        trained_file, tmp_path, **options | {"labels": list("abc")}
    )

    assert convert(trained_file, tmp_path / "full", **options).warnings[0].endswith("does not read: new.heic.")
    manifest, model = read_bundle(tmp_path / "full").manifest, keras.saving.load_model(trained_file)
    assert (manifest.labels, str(manifest.image)) == (["low", "high"], "stretched to 12×12, grey, range 0,1")
    assert manifest.reference.samples[2].name == "class2/private.JPG"
    for number, (_, outputs) in enumerate(reference_of(tmp_path / "full")):
        np.testing.assert_allclose(outputs["logits"], model(np.full((1, 12, 12, 1), number / 5)), atol=1e-5)

    convert(trained_file, tmp_path / "bare", model_only=True, **options)
    assert contents(tmp_path / "bare") == {k: v for k, v in contents(tmp_path / "full").items() if "/" not in k}
    assert "private" not in json.dumps(model_json(tmp_path / "bare"))


def test_a_large_set_is_thinned_evenly():
    found = read_user_samples(SampleOptions([("", np.arange(3000).reshape(-1, 3))]), [VECTOR])
    assert [feed["x"][0, 0] for _, feed in found.feeds] == list(range(0, 3000, 30))
    assert found.warnings == ["Of 1,000 samples, 100 were taken, evenly spaced."]


def test_a_sample_that_the_model_rejects_is_named(tmp_path):
    model = keras.Sequential([keras.Input((2,), dtype="int32"), keras.layers.Embedding(5, 2)])
    assert "on sample #2" in refusal(model, tmp_path, samples=[[1, 2], [3, 99]])
