"""A model that writes, as entries that have been held to the original."""

from dataclasses import dataclass, replace

from tensorlap.bundle.decoding import WhisperLayout
from tensorlap.bundle.guards import Guard, Size, Step
from tensorlap.bundle.manifest import CACHES_NOT_FOR_TFJS, BackendSupport
from tensorlap.bundle.tasks import SpeechRecognition, Task, decoding_in
from tensorlap.common.errors import TENSORS_ALONE
from tensorlap.common.progress import Announce
from tensorlap.converter.arrays import Array, Tokenizer
from tensorlap.converter.generation.checking import check_entries
from tensorlap.converter.generation.entries import Entries, entries_of
from tensorlap.converter.generation.lowering import lower_step, obstacles_in
from tensorlap.converter.generation.passages import Passages
from tensorlap.converter.graph.alignment import aligned
from tensorlap.converter.graph.nodes import Graph
from tensorlap.converter.report import PassLog
from tensorlap.converter.sources.model import LoadedModel
from tensorlap.converter.sources.writing import TEXT_INPUT, Passage, Writer
from tensorlap.converter.targets.tfjs.obstacles import EVERY_BACKEND, OWN_BACKENDS, refusal

VERDICTS = {
    **dict.fromkeys(EVERY_BACKEND, BackendSupport(verdict="fails", reasons=[CACHES_NOT_FOR_TFJS])),
    **dict.fromkeys(OWN_BACKENDS, BackendSupport(verdict="ok", reasons=[])),
}


@dataclass(frozen=True)
class Converted:
    task: Task
    entries: Entries
    guards: list[Guard]  # on the input of `main`
    passes: list[PassLog]
    passages: Passages
    checked: dict[str, Passage]  # by title
    logits: dict[str, Array]  # Python's, for those


def convert_writer(model: LoadedModel, writer: Writer, optimise: bool, announce: Announce) -> Converted:
    task, step = model.task, model.read()
    assert task
    decoding = decoding_in(task)
    assert decoding
    whisper = task.layout if isinstance(task, SpeechRecognition) and isinstance(task.layout, WhisperLayout) else None
    tokenizer = _tokenizer(model, step, reads_text=whisper is None)
    longest = whisper.frames * whisper.hop if whisper else tokenizer.settings["longest"]

    announce("Rewriting the graph")
    passes = lower_step(step, optimise)
    if obstacles := obstacles_in(step):
        raise refusal(obstacles, model.name, TENSORS_ALONE)
    for node in step.nodes():
        if node.array is not None:
            node.array = aligned(node.array)
    entries = entries_of(step, decoding, whisper, longest)

    announce("Checking the answers")
    passages = Passages(writer, tokenizer, model.settings.sampling_rate, ())
    checked = passages.checked()
    logits = {title: writer.logits(passage) for title, passage in checked.items()}
    check_entries(entries, checked, logits)
    [name] = entries.main.inputs
    return Converted(
        task,
        entries,
        _guards(name, longest if decoding.start_tokens else decoding.context),
        passes,
        passages,
        checked,
        logits,
    )


def _tokenizer(model: LoadedModel, step: Graph, reads_text: bool) -> Tokenizer:
    [tokenizer] = model.tokenizers(Graph({TEXT_INPUT: step.inputs["tokens"]}, {}))
    return tokenizer if reads_text else replace(tokenizer, ports=[])


def _guards(name: str, longest: int) -> list[Guard]:
    size = Size(input=name, axis=1)
    return [
        Guard(text=f"{name}.shape[1] >= 1", inputs=[name], holds=Step(op="<=", left=1, right=size)),
        Guard(text=f"{name}.shape[1] <= {longest}", inputs=[name], holds=Step(op="<=", left=size, right=longest)),
    ]
