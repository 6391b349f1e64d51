"""The browser's tokens, and their places in the text, against those of Python's `tokenizers`."""

import json

import numpy as np
import pytest

from scripts.walk.stock import LIBRARIES, OWN_WASM
from tensorlap.converter.sources.shared.tokenizer_json import Encoder
from tests.support.commands import python

pytestmark = pytest.mark.pytorch

HUB = {
    "distilbert": "distilbert/distilbert-base-uncased",
    "bert": "google-bert/bert-base-cased",
    "roberta": "FacebookAI/roberta-base",
    "xlm-roberta": "FacebookAI/xlm-roberta-base",
    "t5": "google-t5/t5-small",
}
SAVE = f"""
import json, transformers
from tensorlap.converter.sources.hugging_face.tokenizer import tokenizer_settings
for name, source in {HUB!r}.items():
    json.dump(tokenizer_settings(transformers.AutoTokenizer.from_pretrained(source), None), open(name, "w"))
"""
KNOWN_TO_DIFFER_ONCE = ["ΟΔΥΣΣΕΑΣ", "a\u0085b", "Vie\u0323\u0302t", "\uff76\uff9e"]
PIECES = [
    *KNOWN_TO_DIFFER_ONCE,
    *["the", "The", "ferry", "unbelievably", "café", "CAFÉ", "e\u0301", "İ", "ß", "don't", "a-b", "x", "42", "3.5", "²", "Ⅷ"],
    *["😀", "👩\u200d👧", "🇫🇷", "日本", "\U00020000", "한글", "\u1112\u1161\u11ab", "ﬁ", "™", "…", "ǅ", "привет", "कि", "عربي", "ไทย"],
    *["[MASK]", "<mask>", "[SEP]", "</s>", "<unk>", "[UNK]", "##", "▁", "Ġ", "\uff5e", "\ufffd", "\x00", "\xad"],
    *[" "] * 14,
    *["  ", "\t", "\n", "\r\n", "\x0b", "\x1c", "\u00a0", "\u3000", "\u2028", "\u200b", "\ufeff"],
    *"!\"$()+,.?@^_`|~'“—",
]  # fmt: skip
ENCODE = """async ([chunk, settings, calls]) => {
  const tokenizer = new (await import(`/runtime/text/${chunk}`)).HuggingFaceTokenizer(JSON.parse(settings));
  const plain = (row) => row.map(({id, type, range}) => [id, type, ...(range ?? [0, 0])]);
  return JSON.parse(calls).map(([method, ...given]) => method === "windows" ? tokenizer.windows(...given).map(plain) : [plain(tokenizer.encode(...given))]);
}"""


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    python(SAVE, folder := tmp_path_factory.mktemp("tokenizers"))
    return lambda name: json.loads((folder / name).read_text()) | {"length": None, "ports": []}


def texts(count, seed):
    rng = np.random.default_rng(seed)
    return ["".join(PIECES[at] for at in rng.integers(len(PIECES), size=rng.integers(1, 14))) for _ in range(count)]


def assert_same(stock, settings, calls, folder):
    encoder, [chunk] = Encoder(settings), (LIBRARIES["runtime"] / "text").glob("hugging-face-*.js")
    found = stock.evaluate(folder, OWN_WASM[0], ENCODE, [chunk.name, json.dumps(settings), json.dumps(calls)])
    faults, normaliser = [], json.dumps(settings["tokenizer"]["normalizer"])
    for (method, *given), rows in zip(calls, found, strict=True):
        if method == "windows":
            encodings = encoder.windows(*given)
        else:
            encodings = [encoder.encode(*given[:2], *["only_first"] * len(given[2:]))]
        expected = [
            [
                [id, kind, *(len(given[sequence or 0][:at].encode("utf-16-le")) // 2 for at in offsets)]
                for id, kind, sequence, offsets in zip(x.ids, x.type_ids, x.sequence_ids, x.offsets, strict=True)
            ]
            for x in encodings
        ]
        # Python's offsets are too early after a control character that SentencePiece's table removes from a start.
        if "precompiled_charsmap" in normaliser and {"\x0b", "\x1c"} & {*given[0]}:
            rows, expected = ([[token[:2] for token in row] for row in each] for each in (rows, expected))
        faults += [(ascii(given), rows, expected)] if rows != expected else []
    assert not faults, f"{len(faults)} of {len(calls)}: {min(faults, key=lambda fault: len(fault[0]))}"


@pytest.mark.parametrize("name", HUB)
def test_a_hub_tokenizer_gives_pythons_tokens_and_offsets(stock, saved, name, tmp_path):
    calls = [["encode", text] for text in [*KNOWN_TO_DIFFER_ONCE, "", *texts(1500, 0)]]
    assert_same(stock, saved(name), calls, tmp_path)


@pytest.mark.parametrize(
    ("name", "changes"),
    [
        ("bert", {"longest": 16}),
        ("bert", {"longest": 15, "truncation_side": "left"}),
        ("bert", {"longest": 20, "length": 20, "padding_side": "left"}),
        ("roberta", {"longest": 17}),
    ],
)
def test_pairs_are_cut_and_windowed_as_in_python(stock, saved, name, changes, tmp_path):
    calls = [["encode", *pair] for pair in zip(texts(300, 1), texts(300, 2), strict=True)]
    calls += [["encode", text, "It is so.", True] for text in texts(50, 3)]
    calls += [["windows", "Who is it?", " ".join(texts(4, seed)), 3] for seed in range(30)]
    assert_same(stock, saved(name) | changes, calls, tmp_path)


def sequence(key, *steps):
    return {"type": "Sequence", key: [{"type": step} if isinstance(step, str) else step for step in steps]}


def split(behaviour, pattern=r"\d+|\s", invert=False):
    return {"type": "Split", "pattern": {"Regex": pattern}, "behavior": behaviour, "invert": invert}


METASPACE = {"type": "Metaspace", "replacement": "▁", "prepend_scheme": "first", "split": False}
STRIP = {"type": "Strip", "strip_left": True, "strip_right": True}
BEHAVIOURS = ("Removed", "Isolated", "MergedWithPrevious", "MergedWithNext", "Contiguous")
STEPS = [
    *({"normalizer": {"type": kind}} for kind in ("NFC", "NFD", "NFKC", "NFKD", "Lowercase")),
    {"normalizer": sequence("normalizers", "NFKD", "StripAccents", STRIP, {"type": "Prepend", "prepend": "▁"})},
    {"normalizer": {"type": "Replace", "pattern": {"Regex": r"\s+"}, "content": " "}, "pre_tokenizer": METASPACE},
    *({"pre_tokenizer": split(behaviour)} for behaviour in BEHAVIOURS),
    {"pre_tokenizer": split("Removed", r"\p{L}+|\p{N}", invert=True)},
    {"pre_tokenizer": {"type": "Whitespace"}},
    {"pre_tokenizer": {"type": "CharDelimiterSplit", "delimiter": "."}},
    {"pre_tokenizer": sequence("pretokenizers", "WhitespaceSplit", {"type": "Punctuation", "behavior": "Contiguous"}, {"type": "Digits", "individual_digits": True})},
]  # fmt: skip


@pytest.mark.parametrize("steps", STEPS, ids=range(len(STEPS)))
def test_every_other_step_gives_pythons_tokens_and_offsets(stock, saved, steps, tmp_path):
    settings = saved("bert")
    characters = sorted({character for piece in PIECES for character in piece})
    vocabulary = {word: id for id, word in enumerate(["[UNK]", *characters, *(f"##{each}" for each in characters)])}
    added = {"id": len(vocabulary), "content": "ferry", "single_word": True, "lstrip": True, "rstrip": True, "normalized": True, "special": False}  # fmt: skip
    settings["tokenizer"] |= {"normalizer": None, "post_processor": None, "added_tokens": [added], **steps}
    settings["tokenizer"]["model"]["vocab"] = vocabulary
    assert_same(stock, settings, [["encode", text] for text in texts(400, 4)], tmp_path)
