"""A shipped package's `answer`, and whether that is Python's."""

import base64
import json

import numpy as np
import pytest

from tests.support.commands import tensorlap
from tests.support.sites import static_site

ANSWER = """async ([calls, backend]) => {
  const model = await (await import("./index.js")).load({backend}), answers = [];
  const given = (input) => (input.base64 ? new Blob([Uint8Array.from(atob(input.base64), (c) => c.charCodeAt(0))]) : input);
  for (const [input, options] of JSON.parse(calls)) answers.push(await model.answer(given(input), options).catch(({message}) => message));
  return JSON.stringify(answers, (_, value) => (ArrayBuffer.isView(value) ? [...value] : value));
}"""


def shipped(bundle):
    tensorlap("ship", bundle, site := bundle.with_name(f"{bundle.name}-site"))
    return site


def as_blob(content):
    return {"base64": base64.b64encode(content).decode()}


def answers_of(page, site, calls, backend="wasm"):
    """Each call is an input and its options. One that is refused gives the message."""
    with static_site(site) as address:
        page.goto(address + "package.json")
        return json.loads(page.evaluate(ANSWER, [json.dumps([call[:2] for call in calls]), backend]))


def assert_same_answer(found, expected, key=""):
    """In every field that Python gives."""
    if isinstance(expected, dict):
        assert isinstance(found, dict), found
        for name, value in expected.items():
            assert_same_answer(found[name], value, f"{key}.{name}")
    elif key.endswith("mask.data"):  # a pixel on a border may go either way
        assert np.not_equal(found, expected).mean() < 1e-3
    elif key.endswith(".data"):
        np.testing.assert_allclose(found, expected, atol=1 if key.endswith(".depth.data") else 1e-3 * np.ptp(expected))
    elif isinstance(expected, list):
        assert (type(found), len(found)) == (list, len(expected)), found
        for ours, theirs in zip(found, expected, strict=True):
            assert_same_answer(ours, theirs, key)
    elif ".box." in key:  # a coordinate is cut to a whole pixel
        assert abs(found - expected) <= 1
    else:
        assert found == (pytest.approx(expected, abs=2e-4) if isinstance(expected, float) else expected), key
