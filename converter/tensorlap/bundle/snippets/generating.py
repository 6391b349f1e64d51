"""For a model that writes. Its tokenizer, its cache and its sampling are a package's work, so this uses one."""

from tensorlap.bundle.tasks import SpeechRecognition, Task

FOR_A_PACKAGE = """\
// This model writes token by token. Ship it first: tensorlap ship BUNDLE site
import {{ load }} from "./site/index.js";

const model = await load();
for await (const {{ text }} of model.generate({given})) console.log(text);
"""


def snippet(task: Task | None) -> str:
    is_of_sound = isinstance(task, SpeechRecognition)
    return FOR_A_PACKAGE.format(given='document.querySelector("input").files[0]' if is_of_sound else '"Some text"')
