"""A recipe as JavaScript for the user's own app. The adapters in web/src/runtimes/ take the same steps."""

from tensorlap.bundle.snippets.javascript import as_js
from tensorlap.server.records.models import Model
from tensorlap.server.records.runs import Run

COMPILE_ONLY = {"webgl": "ENGINE_COMPILE_ONLY", "webgpu": "WEBGPU_ENGINE_COMPILE_ONLY"}


def recipe_code(model: Model, run: Run) -> str:
    return {"tfjs": _on_tfjs, "tensorlap": _on_tensorlap}[run.recipe.runtime](model, run)


def _on_tensorlap(model: Model, run: Run) -> str:
    shapes = {x.name: x.shape for x in model.manifest.reference.samples[0].inputs}
    names = ["threads"] if run.recipe.backend == "wasm" else ["tiling", "half"]
    setting = "".join(f", {name}: {as_js(value)}" for name in names if (value := getattr(run.recipe, name)))
    return (
        'import { load } from "tensorlap";\n'
        f"const shapes = {as_js(shapes)}; // compiles for these while the weights download\n"
        f'const model = await load("./model.json", {{ backend: "{run.recipe.backend}", shapes{setting} }});\n'
    )


def _on_tfjs(model: Model, run: Run) -> str:
    recipe, manifest = run.recipe, model.manifest
    is_software = recipe.backend == "webgl" and run.measured is not None and run.measured.engine.software
    flags = {**({"SOFTWARE_WEBGL_ENABLED": True} if is_software else {}), **recipe.flags}
    lines = ["// Before anything else uses TF.js:"]
    lines += [f"tf.env().set({as_js(name)}, {as_js(value)});" for name, value in flags.items()]
    lines += [f"tf.wasm.setThreadsCount({recipe.threads});"] if recipe.threads else []
    lines += [
        f'await tf.setBackend("{recipe.backend}");',
        f'const model = await tf.load{manifest.layout.capitalize()}Model("./model.json");',
    ]
    if recipe.precompile:
        blanks = {x.name: f"tf.zeros({as_js(x.shape)}, {as_js(x.dtype)})" for x in manifest.reference.samples[0].inputs}
        named = ", ".join(f"{as_js(name)}: {blank}" for name, blank in blanks.items())
        call = f"predict([{', '.join(blanks.values())}])" if manifest.layout == "layers" else f"execute({{ {named} }})"
        lines += [
            "// Compile every shader side by side, for inputs of this shape.",
            f'tf.env().set("{COMPILE_ONLY[recipe.backend]}", true);',
            f"tf.tidy(() => void model.{call});",
            f'tf.env().set("{COMPILE_ONLY[recipe.backend]}", false);',
            "await tf.backend().checkCompileCompletionAsync();",
            *(["tf.backend().getUniformLocations();"] if recipe.backend == "webgl" else ()),
        ]
    lines.append(f"const read = (output) => output.{'dataSync' if recipe.readback == 'sync' else 'data'}();")
    return "\n".join(lines) + "\n"
