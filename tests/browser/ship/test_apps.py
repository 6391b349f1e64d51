"""Fresh Vite apps, built for production, with and without cross-origin isolation."""

import re
import subprocess

import keras
import numpy as np
import pytest
import tensorflow as tf

from tensorlap.converter import convert
from tensorlap.server.page_files import RUNTIME_FOLDER
from tests.support.classifiers import review_classifier
from tests.support.commands import ROOT, tensorlap
from tests.support.sites import built_app, static_site

pytestmark = pytest.mark.packaging

RED = """const canvas = new OffscreenCanvas(40, 30), context = canvas.getContext("2d");
context.fillStyle = "#c05050";
context.fillRect(0, 0, 40, 30);"""
REVIEW = "I LOVED the café 😀"


def found_in(page, site):
    found = []
    for is_isolated in (False, True):
        with static_site(site, is_isolated) as address:
            page.goto(address)
            assert page.evaluate("crossOriginIsolated") == is_isolated
            found.append(page.wait_for_function("window.found").json_value())
    return found


def scores_for_red(colours):
    model = keras.saving.load_model(colours / "colours.keras")
    return pytest.approx(model(np.full((1, 16, 16, 3), [192, 80, 80], "float32"))[0].numpy().tolist(), abs=1e-3)


@pytest.mark.parametrize("layout", ["graph", "layers"])
def test_an_app_installs_the_shipped_folder(page, colours, layout, tmp_path):
    bundle = convert(colours / "colours.keras", tmp_path / "bundle", samples=colours / "photos", layout=layout).path
    tensorlap("ship", bundle, tmp_path / "site")
    code = f"""import {{ load }} from "colours-model";
      {RED}
      load().then(async (model) => {{
        const {{ scores }} = await model.predict(canvas);
        window.found = [scores.label, [...scores.data]];
      }});"""
    assert found_in(page, built_app(tmp_path, code, [tmp_path / "site"])) == [["red", scores_for_red(colours)]] * 2

    (tmp_path / "app" / "typed.ts").write_text("""import { load } from "colours-model";
      const label: string = (await (await load({ threads: 1 })).predict(new Image())).scores.label;
      // @ts-expect-error
      (await (await load()).predict({ photo: new Image() })).logits;""")
    check = [
        "node",
        ROOT / "node_modules/typescript/bin/tsc",
        "--noEmit",
        "--strict",
        "--module",
        "nodenext",
        "typed.ts",
    ]
    done = subprocess.run(check, cwd=tmp_path / "app", capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout


def app_with_snippet(folder, source, use, runtime="tfjs", **options):
    """It installs what the snippet's first lines say."""
    bundle = convert(source, folder / "bundle", **options).path
    code = tensorlap("inspect", bundle, "--snippet", "--runtime", runtime).stdout
    packages = re.findall(r"@tensorflow/[\w-]+@[\d.]+", code) + [RUNTIME_FOLDER] * ("$(tensorlap runtime)" in code)
    use = f'{code}\nloadModel("model/model.json").then(async (model) => {{ {use} }});'
    return built_app(folder, use, packages, public={"model": bundle})


@pytest.mark.parametrize("layout", ["graph", "layers"])
def test_the_printed_tfjs_loader_works_as_printed_and_passes_over_software_renderers(page, colours, layout, tmp_path):
    use = f"{RED} window.found = [(await model.predict({{ image: canvas }})).scores[0], tf.getBackend()];"
    site = app_with_snippet(tmp_path, colours / "colours.keras", use, layout=layout)
    assert found_in(page, site) == [[scores_for_red(colours), "wasm"]] * 2


@pytest.mark.parametrize("runtime", ["tfjs", "tensorlap"])
def test_the_printed_loaders_tokenise(page, runtime, tmp_path):
    model = review_classifier()
    use = f'const {{ mood }} = await model.predict({{ review: "{REVIEW}" }}); window.found = [mood.data?.[0] ?? mood[0][0]];'
    expected = [pytest.approx(float(model(tf.constant([[REVIEW]]))[0, 0]), abs=1e-4)]
    assert found_in(page, app_with_snippet(tmp_path, model, use, runtime)) == [expected] * 2


@pytest.mark.parametrize("runtime", ["tfjs", "tensorlap"])
def test_the_printed_loaders_carry_state(page, runtime, tmp_path):
    keras.utils.set_random_seed(0)
    model = keras.Sequential(
        [keras.Input(batch_shape=(1, 1, 1), name="x"), keras.layers.GRU(1, stateful=True, name="y")]
    )
    x = "[[[1]]]" if runtime == "tfjs" else "{ data: Float32Array.of(1), shape: [1, 1, 1] }"
    use = f"""const step = () => model.predict({{ x: {x} }}).then(({{ y }}) => y.data?.[0] ?? y[0][0]);
      window.found = [await step(), await step(), (model.reset(), await step())];"""
    site = app_with_snippet(tmp_path, model, use, runtime)
    first, second = (float(model(np.ones((1, 1, 1), "float32"))[0, 0]) for _ in range(2))
    assert found_in(page, site) == [pytest.approx([first, second, first], abs=1e-5)] * 2
