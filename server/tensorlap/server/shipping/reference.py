"""The reference that a shipped page checks a visitor's device against."""

import io
from collections.abc import Sequence
from pathlib import Path

from tensorlap.bundle.manifest import Manifest, Sample, StoredTensor
from tensorlap.bundle.reading import MODEL_FILE, REFERENCE_FILE
from tensorlap.common.errors import UserError


def public_reference(manifest: Manifest, folder: Path, has_state: bool) -> tuple[Manifest, bytes]:
    """Without the user's samples, and without the warnings, which may name their files."""
    reference = manifest.public_reference or manifest.reference
    generated = [sample for sample in reference.samples if sample.name is None]
    # State carries something of each sample into those that follow it.
    if generated and (len(generated) == len(reference.samples) or not has_state):
        samples, content = _copied(generated, folder / REFERENCE_FILE)
    elif manifest.is_for_own_runtime_alone:
        raise UserError(
            f"{manifest.name} does not run steadily on generated inputs, so its page would have nothing to check "
            "a device with. Ship it with --with-samples, from samples that anyone may see."
        )
    else:
        samples, content = _noise(manifest, folder)
        reference = reference.model_copy(update={"against": "cpu", "proves_nothing": False})
    reference = reference.model_copy(update={"samples": samples})
    return manifest.model_copy(update={"reference": reference, "public_reference": None, "warnings": []}), content


def _copied(samples: Sequence[Sample], path: Path) -> tuple[list[Sample], bytes]:
    content = bytearray()
    with path.open("rb") as file:

        def moved(tensor: StoredTensor) -> StoredTensor:
            content.extend(bytes(-len(content) % 4))
            file.seek(tensor.offset)
            copy = tensor.model_copy(update={"offset": len(content)})
            content.extend(file.read(tensor.end - tensor.offset))
            return copy

        sides = ("inputs", "outputs", "quantised_outputs")
        copies = [
            each.model_copy(update={side: list(map(moved, getattr(each, side))) for side in sides}) for each in samples
        ]
    return copies, bytes(content)


def _noise(manifest: Manifest, folder: Path) -> tuple[list[Sample], bytes]:
    """In the first sample's shapes. Python's answers to it are not known."""
    from tensorlap.bundle.tfjs_model import read_tfjs_model
    from tensorlap.converter.arrays import NUMPY_TYPES  # brings NumPy, which an idle server is smaller without
    from tensorlap.converter.samples.slot import Slot
    from tensorlap.converter.targets.packing import store_tensor
    from tensorlap.converter.targets.tfjs.adoption import generated_cases

    slots = [Slot(x.name, NUMPY_TYPES[x.dtype], x.shape) for x in manifest.reference.samples[0].inputs]
    file = io.BytesIO()
    samples = [
        Sample(inputs=[store_tensor(file, *item) for item in case.inputs.items()], outputs=[])
        for case in generated_cases(read_tfjs_model(folder / MODEL_FILE), slots)
    ]
    return samples, file.getvalue()
