"""Each family of models that write or hear, from a raw input to Python's answer, in a browser."""

import json
import shutil

import numpy as np
import pytest

from tensorlap.bundle.own_graph import GRAPH_FILE
from tensorlap.bundle.reading import CASES_FILE, read_bundle
from tensorlap.converter import convert
from tensorlap.server import bench
from tests.support.answers import answers_of, as_blob, assert_same_answer, shipped
from tests.support.commands import tensorlap
from tests.support.graphs import refusal

pytestmark = pytest.mark.pytorch

TASKS = {
    **dict.fromkeys(("gpt2", "llama", "qwen", "phi", "gemma", "mistral"), "text-generation"),
    **dict.fromkeys(("t5", "bart"), "text2text"),
    **dict.fromkeys(("whisper", "ctc"), "automatic-speech-recognition"),
    **dict.fromkeys(("ast", "whisper_classes"), "audio-classification"),
}


def calls_of(folder):
    calls = json.loads((folder / "calls.json").read_text())
    return [[as_blob((folder / x["file"]).read_bytes()) if isinstance(x, dict) else x, *rest] for x, *rest in calls]


@pytest.mark.parametrize("name", TASKS)
def test_a_raw_input_gets_pythons_answer(page, writers, converted, name):
    (bundle, site), calls = converted(name), calls_of(writers / name)
    assert read_bundle(bundle).manifest.task.name == TASKS[name]
    for backend in ("wasm", "webgpu", "webgl"):
        assert_same_answer(answers_of(page, site, calls, backend), [expected for *_, expected in calls])
    assert (results := bench(bundle, backends="wasm", trials=1)), results


@pytest.mark.parametrize(("name", "role"), [("llama", "keys"), ("gemma", "keys"), ("t5", "keys"), ("mistral", "plain")])
def test_attention_reads_its_caches_where_they_lie_and_a_tied_table_is_stored_once(converted, name, role):
    graph = json.loads((converted(name)[0] / GRAPH_FILE).read_text())
    assert next(node for node in graph["nodes"] if node["op"] == "CacheWrite")["attrs"]["role"] == role
    tables = [each for group in graph["groups"] for each in group["weights"] if 259 in each["shape"]]
    assert len(tables) == (2 if name == "mistral" else 1)


@pytest.mark.parametrize(("name", "encoding"), [("llama", "int4"), ("whisper", "int8"), ("gpt2", "float16")])
def test_a_quantised_writer_reports_its_divergence_and_passes_on_every_backend(converted, name, encoding):
    bundle, _ = converted(name, encoding)
    manifest = read_bundle(bundle).manifest
    assert manifest.weight_bytes < 0.95 * read_bundle(converted(name)[0]).manifest.weight_bytes
    assert 0 < manifest.quantisation.divergence < 0.33
    assert "KL divergence" in manifest.quantisation.kept
    assert (results := bench(bundle, backends="wasm,webgpu,webgl", trials=1)), results


def test_logits_that_go_wrong_after_the_first_token_make_a_run_wrong(converted, tmp_path):
    bundle = shutil.copytree(converted("gpt2")[0], tmp_path / "bundle")
    cases = json.loads((bundle / CASES_FILE).read_text())
    cases[0]["steps"][2:4] = cases[0]["steps"][3:1:-1]  # as if a token had been written to the wrong row
    (bundle / CASES_FILE).write_text(json.dumps(cases))
    said = tensorlap("bench", bundle, "--backends", "wasm", "--trials", 1, status=1)
    assert "a paragraph" in said.stdout + said.stderr


def test_bench_gives_the_pace_in_its_table_its_budgets_its_exports_and_its_comparison(converted, tmp_path):
    bundle, _ = converted("llama")
    budget = "first_token=60s,prompt_rate=1,answer_rate=99999999,real_time=1"
    options = ["--backends", "wasm", "--trials", 2, "--budget", budget, "--json", tmp_path / "runs.json"]
    said = " ".join(tensorlap("bench", bundle, *options, status=1).stdout.split())
    counts = {"First token": 1, " met": 2, " missed": 3, "not measured for this kind": 1}
    assert {words: said.count(words) for words in counts} == counts
    head, row, *_ = tensorlap("export", "--format", "csv").stdout.splitlines()
    assert head.split(",")[-4:] == ["first_token_ms", "prompt_tokens_per_s", "answer_tokens_per_s", "real_time_factor"]
    assert [bool(cell) for cell in row.split(",")[-4:]] == [True, True, True, False]
    assert "each token of the answer" in tensorlap("compare", tmp_path / "runs.json", tmp_path / "runs.json").stdout


def test_a_users_recordings_are_samples_at_any_rate(writers, tmp_path):
    from scipy import io, signal

    _, sound = io.wavfile.read(writers / "ast/2.5.wav")
    (tmp_path / "clips").mkdir()
    io.wavfile.write(tmp_path / "clips/a.wav", 16_000, sound)
    wide = signal.resample_poly(sound / 2**15, 3, 1).astype("float32")
    io.wavfile.write(tmp_path / "clips/b.WAV", 48_000, np.stack([wide * 1.5, wide * 0.5], 1))
    report = convert(writers / "ast", tmp_path / "bundle", samples=tmp_path / "clips")
    reference = np.fromfile(report.path / "tensorlap/reference.bin", "<f4")
    a, b = (reference[x.inputs[0].offset // 4 :][: len(sound)] for x in read_bundle(report.path).manifest.samples)
    assert np.array_equal(a, sound / 2**15)
    assert np.linalg.norm(b - a) < 0.05 * np.linalg.norm(a)


@pytest.mark.parametrize(
    ("name", "options", "cause"),
    [
        ("mamba", {}, "keeps more between two tokens"),
        ("gpt2", {"context": 101}, "the model has 100 positions"),
        ("ast", {"context": 64}, "--context is for"),
    ],
)
def test_what_cannot_write_is_refused(writers, name, options, cause, tmp_path):
    assert cause in refusal(writers / name, tmp_path, **options)


def test_a_writer_is_inspected_and_is_not_split(writers, tmp_path):
    assert json.loads(tensorlap("inspect", writers / "gpt2", "--json").stdout)["task"]["name"] == "text-generation"
    assert "cannot be split" in tensorlap("split", writers / "gpt2", tmp_path / "parts", status=2).stderr


def test_a_users_prompts_are_fitted_on_and_stay_out_of_the_package(writers, tmp_path):
    (tmp_path / "prompts.txt").write_text("".join(f"The secret word is plum {number}.\n" for number in range(4)))
    flags = ["--sample", tmp_path / "prompts.txt", "--quantize", "int8"]
    assert "generated inputs" not in tensorlap("convert", writers / "gpt2", tmp_path / "bundle", *flags).stderr
    assert "secret word" in (tmp_path / "bundle/tensorlap/manifest.json").read_text()
    site = shipped(tmp_path / "bundle")
    own = read_bundle(tmp_path / "bundle").manifest.samples[0].inputs[0]
    ids = (tmp_path / "bundle/tensorlap/reference.bin").read_bytes()[own.offset :][:64]
    files = [path for path in site.rglob("*") if path.is_file()]
    assert [path for path in files for secret in (b"secret word", ids) if secret in path.read_bytes()] == []


def test_a_setting_that_would_change_the_text_is_refused_by_name(writers, tmp_path):
    folder = shutil.copytree(writers / "gpt2", tmp_path / "model")
    (folder / "generation_config.json").write_text('{"bad_words_ids": [[5]]}')
    assert "sets bad_words_ids" in refusal(folder, tmp_path)


def test_a_configs_max_length_counts_the_prompt(page, writers, tmp_path):
    folder = shutil.copytree(writers / "gpt2", tmp_path / "model")
    (folder / "generation_config.json").write_text('{"max_length": 12}')
    convert(folder, tmp_path / "bundle")
    usual, asked = answers_of(page, shipped(tmp_path / "bundle"), [("abc", {}), ("abc", {"maxNewTokens": 8})])
    assert usual == asked
    assert "model.generate(" in tensorlap("inspect", tmp_path / "bundle", "--snippet").stdout


def test_with_no_task_a_decoder_gives_its_logits_to_tfjs(writers, tmp_path):
    report = convert(writers / "gpt2", tmp_path / "bundle", task="none")
    assert (report.outputs[0].shape, report.tfjs_backends["wasm"].verdict) == ([None, None, 259], "ok")
