"""The search, on a made-up device whose figures follow from the recipe."""

import json
import random

import pytest

from tensorlap.common.errors import UserError
from tensorlap.server.records.recipes import read_recipe, recipe_text
from tensorlap.server.records.runs import Recipe, Run
from tensorlap.server.records.tunings import Tuning
from tensorlap.server.tuning.outcome import conclude
from tensorlap.server.tuning.search import progress
from tests.support.runs import run, trial

UNIFORMS, NO_POOL, HALF = "WEBGL_USE_SHAPES_UNIFORMS", "WEBGL_DELETE_TEXTURE_THRESHOLD", "WEBGL_FORCE_F16_TEXTURES"
TRIAL_SECONDS = 2


def tune(model, device, goal="first", backends=("webgl",), budget=600, can_precompile=True):
    """`device` takes a recipe and whether the trial confirms, and gives the trial's settings or a verdict."""
    luck, tried, confirmation, spent = random.Random(0), [], [], 0
    while True:
        tuning = Tuning(
            bundle=model.id, goal=goal, backends=list(backends), budget_seconds=budget, spent_seconds=spent,
            tried=tried, confirmation=confirmation,
        )  # fmt: skip
        found = progress(model, can_precompile, tuning)
        if found.step is None:
            return found, conclude(model, tuning, found), spent
        for recipe in found.step.recipes:
            given = device(recipe, found.step.confirms)
            if isinstance(given, str):
                document = run(model.id, verdict=given)
            else:
                figures = {"first": 100, "gpu_bytes": 4000, "gpu_peak_bytes": 4000} | given
                engine = {"software": figures.pop("software", False)}
                taken = [
                    trial(**figures | {"first": figures["first"] * luck.uniform(0.99, 1.01)})
                    for _ in range(found.step.trials)
                ]
                document = run(model.id, taken=taken, engine=engine)
            (confirmation if found.step.confirms else tried).append(Run.model_validate(document | {"recipe": recipe}))
            spent += TRIAL_SECONDS * found.step.trials


def laptop(recipe, _):
    first = 400 * (0.5 if UNIFORMS in recipe.flags else 1) * (0.8 if recipe.precompile else 1)
    return {
        "first": first,
        "steady": 15.0 if UNIFORMS in recipe.flags else 10.0,
        "gpu_bytes": 1000 if NO_POOL in recipe.flags else 4000,
    }


def test_gains_add_up_and_their_price_is_named(model):
    found, outcome, _ = tune(model, laptop)
    assert outcome.winner.recipe == Recipe(backend="webgl", flags={UNIFORMS: True}, precompile=True)
    assert "2.5" in outcome.headline or "2.49 times" in outcome.headline
    assert outcome.notes == ["The price: its steady time is 15 ms, up from 10 ms."]
    assert (len(found.attempts), found.untried) == (12, 0)
    assert not tune(model, laptop, can_precompile=False)[1].winner.recipe.precompile


def test_each_goal_has_its_own_winner(model):
    assert tune(model, laptop, "steady")[1].headline.startswith("The defaults are best")
    outcome = tune(model, laptop, "memory")[1]
    assert outcome.winner.recipe.flags == {NO_POOL: 0}
    assert "holds 1 kB between inferences (peak: 4 kB), against 4 kB" in outcome.headline


def test_a_lucky_trial_does_not_survive_the_fresh_ones(model):
    outcome = tune(model, lambda recipe, confirms: {"first": 50 if recipe.precompile and not confirms else 100})[1]
    assert (outcome.winner.recipe, len(outcome.confirmation)) == (Recipe(backend="webgl"), 2)
    assert "did not hold up" in outcome.notes[0]


def test_nothing_wins_if_the_defaults_drop_out_of_the_fresh_trials(model):
    def device(recipe, confirms):
        return "failed" if confirms and not recipe.changes else {"first": 50 if UNIFORMS in recipe.flags else 100}

    outcome = tune(model, device)[1]
    assert (outcome.winner, "nothing is confirmed" in outcome.headline) == (None, True)


def test_a_recipe_must_beat_its_own_backends_defaults_too(model):
    def device(recipe, confirms):
        gain = (4 if confirms else 20) if UNIFORMS in recipe.flags else 0
        return {"first": 200 if recipe.backend == "webgpu" else 100 - gain}

    assert tune(model, device, backends=("webgpu", "webgl"))[1].winner.recipe == Recipe(backend="webgl")


def test_a_fast_recipe_counts_only_if_it_matches_at_the_models_own_tolerance(model):
    def device(recipe, _):
        checks = [{"when": when, "output": "y", "error": 0.01, "tolerance": 0.05} for when in ("first", "last")]
        return {"first": 1, "checks": checks} if HALF in recipe.flags else "wrong" if UNIFORMS in recipe.flags else {}

    found, outcome, _ = tune(model, device)
    assert [each.change for each in found.attempts if each.outcome == "wrong"] == [
        "+ shapes as uniforms",
        "+ half precision",
    ]
    assert outcome.winner.recipe == Recipe(backend="webgl")


def test_another_backend_can_win_and_a_missing_one_is_passed_over(model):
    def device(recipe, _):
        return {"webgpu": "unavailable", "webgl": {"first": 900}, "wasm": {"first": 100}}[recipe.backend]

    found, outcome, _ = tune(model, device, backends=("webgpu", "webgl", "wasm"))
    assert outcome.winner.recipe == Recipe(backend="wasm")
    assert "with the defaults on WebGL" in outcome.headline
    assert [each.result.recipe.backend for each in found.attempts].count("webgl") == 1
    assert tune(model, device, backends=("webgpu",))[1].winner is None


@pytest.mark.parametrize("budget", [20, 30, 45])
def test_it_keeps_to_its_budget_and_tries_the_likeliest_first(model, budget):
    found, outcome, spent = tune(model, laptop, budget=budget)
    assert spent <= budget
    assert outcome.winner.recipe.flags == {UNIFORMS: True}
    assert bool(found.untried) == any("left no time" in note for note in outcome.notes) == (budget < 45)


def test_a_gain_over_a_software_renderer_says_so(model):
    def device(recipe, _):
        return {"first": 900, "software": True} if recipe.backend == "webgl" else {}

    _, outcome, _ = tune(model, device, backends=("webgl", "wasm"))
    assert "with the defaults on WebGL (software)" in outcome.headline
    assert any("The gain is over a software renderer" in note for note in outcome.notes)


def test_a_recipe_file_of_format_1_comes_back_as_it_was(tmp_path):
    recipe = Recipe(backend="webgl", flags={UNIFORMS: True, NO_POOL: 0}, precompile=True, readback="sync")
    (tmp_path / "r.json").write_text(recipe_text(recipe), encoding="utf-16")
    assert read_recipe(tmp_path / "r.json") == recipe
    assert str(recipe) == f"webgl,{UNIFORMS}:true,{NO_POOL}:0,precompile,sync"


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"kind": "other"}, "is not a recipe"),
        ({"format": 4}, "Upgrade tensorlap"),
        ({"backend": "metal"}, "wrong at backend"),
        ({"precompil": True}, "wrong at precompil"),
        ({"flags": {"A,precompile": True}}, "has the flag"),
        ({"flags": {"A": "text"}}, "has the flag"),
    ],
)
def test_a_recipe_file_that_is_wrong(change, message, tmp_path):
    (tmp_path / "r.json").write_text(json.dumps(json.loads(recipe_text(Recipe(backend="wasm"))) | change))
    with pytest.raises(UserError, match=message):
        read_recipe(tmp_path / "r.json")
