"""Short JavaScript loaders to paste into an app, one for each runtime."""

from collections.abc import Callable

from tensorlap.bundle.manifest import Manifest
from tensorlap.bundle.snippets import tensorlap, tfjs

# Each is told whether TF.js would need `executeAsync`.
SNIPPETS: dict[str, Callable[[Manifest, bool], str]] = {"tfjs": tfjs.snippet, "tensorlap": tensorlap.snippet}
