"""What the loader must know of a model before it has fetched it. web/loader/description.ts reads it."""

from collections.abc import Collection
from pathlib import Path

from pydantic import Field

from tensorlap.bundle.images import ImagePreprocessing
from tensorlap.bundle.manifest import OUTDATED, Layout, Manifest, Port, TextPreprocessing
from tensorlap.bundle.reading import MODEL_FILE, REFERENCE_FILE
from tensorlap.bundle.snippets.tfjs import usable_backends
from tensorlap.bundle.tasks import Task
from tensorlap.bundle.tfjs_model import Json, read_json, state_of
from tensorlap.common.errors import ConversionError
from tensorlap.common.record import Record
from tensorlap.server.records.backends import Backend
from tensorlap.server.records.runs import Recipe


class Description(Record):
    name: str
    layout: Layout
    task: Task | None
    inputs: list[Port]
    outputs: list[Port]
    image: ImagePreprocessing | None
    columns: dict[str, list[str]]
    text: list[TextPreprocessing]
    state: list[str] = Field(description="The inputs and outputs that carry it.")
    outdated: str | None = Field(description="Why its answers may not be Python's.")
    recipe: Recipe | None
    tfjs: list[Backend] = Field(description="TF.js's backends that can run it, if it may need TF.js.")


class Reporting(Record):
    url: str
    bundle: str


class Shipment(Record):
    name: str
    paths: dict[str, str] = Field(description="In the package, by the names that a bundle and TF.js have for them.")
    bytes: dict[str, int] = Field(description="Of the model's files.")
    worker: list[str] = Field(description="The paths of its script and then of its parts.")
    reporting: Reporting | None


def describe(manifest: Manifest, folder: Path, recipe: Recipe | None = None) -> Description:
    document = read_json(folder / MODEL_FILE)
    state = [each[side] for each in state_of(document) for side in ("input", "output")]
    task, outdated = manifest.task, OUTDATED if manifest.is_outdated else None
    if manifest.format < 3:
        try:
            task = _task_of_earlier(manifest, document, state, folder)
        except ConversionError as error:
            outdated = f"An earlier release converted it. {error}"
    needs_tfjs = not manifest.is_own_graph or (recipe and recipe.runtime == "tfjs")
    return Description.model_validate(
        {name: getattr(manifest, name) for name in ("name", "layout", "inputs", "outputs", "image", "columns", "text")}
        | {"task": task, "state": state, "outdated": outdated, "recipe": recipe}
        | {"tfjs": usable_backends(manifest) if needs_tfjs else []}
    )


def _task_of_earlier(manifest: Manifest, document: Json, state: Collection[str], folder: Path) -> Task | None:
    """Formats 1 and 2 have no task, so it is chosen now as a conversion would choose it."""
    from tensorlap.converter.arrays import read_stored  # brings NumPy, which an idle server is smaller without
    from tensorlap.converter.options import SampleOptions
    from tensorlap.converter.tasks.choosing import Evidence, choose_task
    from tensorlap.converter.tasks.outputs import outputs_in

    answers = (
        {y.name: read_stored(y, folder / REFERENCE_FILE) for y in each.outputs} for each in manifest.reference.samples
    )
    evidence = Evidence(
        inputs=[port for port in manifest.inputs if port.name not in state],
        outputs=outputs_in(document, [port for port in manifest.outputs if port.name not in state], answers),
        labels=manifest.labels,
        image=manifest.image,
        text=manifest.text,
        columns=manifest.columns,
    )
    return choose_task(evidence, SampleOptions())
