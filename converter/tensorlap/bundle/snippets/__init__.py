"""Short JavaScript loaders to paste into an app, one for each runtime."""

from tensorlap.bundle.manifest import Manifest
from tensorlap.bundle.snippets import generating, tensorlap, tfjs
from tensorlap.bundle.snippets.javascript import Facts
from tensorlap.bundle.tasks import decoding_in
from tensorlap.bundle.tfjs_model import Json, guards_in, needs_async, state_of

WRITERS = {"tfjs": tfjs.snippet, "tensorlap": tensorlap.snippet}


def snippet_for(runtime: str, manifest: Manifest, document: Json) -> str:
    """`document` is model.json."""
    if runtime == "tensorlap" and decoding_in(manifest.task):
        return generating.snippet(manifest.task)
    facts = Facts(needs_async(document), [each["input"] for each in state_of(document)], guards_in(document))
    return WRITERS[runtime](manifest, facts)
