"""Fitting integer weights, finding them again, and their stored form."""

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from tensorlap.converter.quantise import grids
from tensorlap.converter.quantise.activations import rounded, roundings_of
from tensorlap.converter.quantise.fitting import fitted, smoothly_fitted
from tests.support.graphs import floats
from tests.support.quantised import on_a_grid

shapes = st.tuples(st.integers(1, 3), st.integers(1, 70), st.integers(1, 19))
kinds = st.sampled_from(["int8", "int4"])


def as_documented(words, kind, taps, channels, columns, block, **_):
    """Weight by weight, from nothing but what docs/bundles.md says."""
    values, blocks = np.zeros((taps, channels, columns)), -(-channels // block)
    for tap, channel, column in np.ndindex(values.shape):
        own = np.ascontiguousarray(words[column // 8, column % 8 :: 8])
        number, place = tap * blocks + channel // block, channel % block
        if kind == "int8":
            first = 2 + number * (1 + block // 4)
            codes = own[first + 1 : first + 1 + block // 4].view("int8")
            scale, zero, total = own[[0, 1, first]].view("float32")
            assert total == codes.sum(dtype=int)
            values[tap, channel, column] = scale * (codes[place] - zero)
        else:
            first = number * (1 + block // 8)
            code = int(own[first + 1 + place // 8]) >> (8 * (place % 4) + 4 * (place % 8 // 4)) & 15
            values[tap, channel, column] = (own[first] >> 4 << 4).view("float32") * (code - int(own[first] & 15))
    return values


@settings(max_examples=40, deadline=None)
@given(shapes, kinds, st.sampled_from([1e-20, 1, 1e20]), st.booleans())
def test_a_fitted_matrix_is_near_and_is_stored_as_documented(shape, kind, scale, has_rows):
    matrix = floats(*shape) * np.float32(scale)
    matrix[..., ::3] = np.abs(matrix[..., ::3])
    matrix[..., 1::7] = 0
    found = fitted(matrix, kind, floats(50, *shape[:2]) if has_rows else None)
    assert np.abs(found.values - matrix).max() <= np.abs(matrix).max() * (0.11 if kind == "int8" else 0.3)
    assert (found.values[..., 1::7] == 0).all()
    assert found.words().nbytes == found.stored_bytes
    np.testing.assert_allclose(as_documented(found.words(), **found.attributes), found.values, rtol=1e-6)


@settings(max_examples=40, deadline=None)
@given(shapes, st.sampled_from([(-128, 127, None), (0, 255, None), (-64, 64, None), (0, 15, 16), (0, 15, 32)]))
def test_weights_on_a_grid_are_found_again_even_after_their_columns_are_scaled(shape, grid):
    assume(grid[2] is None or shape[1] > 8)  # a shorter block would be mostly filling
    matrix = on_a_grid(shape, *grid) * floats(shape[2], seed=1)
    found = grids.on_a_grid(matrix)
    assert found.kind == "int4" or grid[2] is None
    np.testing.assert_allclose(found.values, matrix, atol=2e-5 * np.abs(matrix).max())
    np.testing.assert_allclose(as_documented(found.words(), **found.attributes), found.values, rtol=1e-6)


def test_weights_that_are_on_no_grid_are_left_alone():
    nearly = on_a_grid((1, 40, 30), -128, 127)
    nearly[0, 33, 20] += 1e-3
    assert grids.on_a_grid(floats(1, 40, 30)) is grids.on_a_grid(nearly) is None


def change(found, matrix, rows):
    return np.linalg.norm(rows[:, 0] @ (found - matrix)[0]) / np.linalg.norm(rows[:, 0] @ matrix[0])


@pytest.mark.parametrize("kind", ["int8", "int4"])
def test_compensating_lessens_the_error_on_inputs_that_it_has_not_seen(kind):
    mixing = floats(96, 96, seed=1) / np.arange(1, 97, dtype="float32")[:, None]
    matrix, (seen, unseen) = floats(1, 96, 40), floats(2, 1000, 1, 96, seed=2) @ mixing
    plain, compensated = (change(fitted(matrix, kind, rows).values, matrix, unseen) for rows in (None, seen))
    assert compensated < 0.6 * plain


def test_searching_for_scales_beats_the_whole_range():
    matrix = floats(1, 32, 400)
    steps = np.ptp(matrix, axis=1) / 15
    plain = np.rint(matrix / steps) * steps
    assert np.linalg.norm(fitted(matrix, "int4").values - matrix) < 0.97 * np.linalg.norm(plain - matrix)


def test_factors_and_short_blocks_each_lessen_what_an_outlier_does():
    matrix, rows = floats(1, 256, 40), floats(300, 1, 256, seed=1)
    rows[..., 5], matrix[:, 5] = rows[..., 5] * 60, matrix[:, 5] / 60
    plain, smooth = (roundings_of(each, rows) for each in (fitted(matrix, "int8", rows), smoothly_fitted(matrix, rows)))
    assert [each.block for each in plain] == [256, 128, 64]
    whole, _, short = plain.values()
    assert short < 0.6 * whole
    assert next(iter(smooth.values())) < 0.25 * whole


@pytest.mark.parametrize("kind", ["int8", "int4"])
def test_a_row_is_rounded_alike_whatever_else_is_in_its_batch(kind):
    rows, matrix = floats(3, 45) * np.float32([[1], [1e6], [0]]), fitted(floats(1, 45, 16), kind)
    found = rounded(rows, matrix).numpy()
    np.testing.assert_array_equal(found[:1], rounded(rows[:1], matrix))
    assert (np.abs(found - rows).max(1) <= np.abs(rows).max(1) / 127 * 1.001).all()
