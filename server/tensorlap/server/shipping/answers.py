"""What a package's `answer` takes and gives, as its types and its example say it."""

from dataclasses import dataclass, replace

from tensorlap.bundle.snippets.javascript import as_js
from tensorlap.bundle.tasks import ColumnRules, FillMask, SpeechRecognition, Tabular, TextGeneration
from tensorlap.server.shipping.description import Description

PHOTO, SENTENCE = 'document.querySelector("img")', '"Some text"'
PAIR = '{ text: "Who moved?", text_pair: "Ada moved to Lisbon." }'
CHAT = '[{ role: "user", content: "Why is the sky blue?" }]'
RECORDING = 'document.querySelector("input").files[0]'
NO_OPTIONS = "Record<string, never>"


@dataclass(frozen=True)
class Signature:
    """The types are those of web/loader/types.ts. With no `input`, it takes what `predict` does."""

    answer: str
    options: str = NO_OPTIONS
    input: str | None = None
    example: str | None = None  # the arguments of a call


SIGNATURES = {
    "classification": Signature("Scored[]", "ClassOptions"),
    "image-classification": Signature("Scored[]", "ClassOptions", "Picture", f"{PHOTO}, {{ topK: 5 }}"),
    "text-classification": Signature("Scored[]", "ClassOptions", "string", SENTENCE),
    "zero-shot-classification": Signature(
        "LabelScores", "LabelOptions", "string", f'{SENTENCE}, {{ labels: ["sport", "music"] }}'
    ),
    "feature-extraction": Signature("Float32Array"),
    "token-classification": Signature("Entity[]", input="string", example='"Ada moved to Lisbon."'),
    "question-answering": Signature(
        "Span", input="Question", example='{ question: "Who moved?", context: "Ada moved to Lisbon." }'
    ),
    "fill-mask": Signature("Suggestion[]", "ClassOptions", "string"),
    "object-detection": Signature("Detection[]", "DetectionOptions", "Picture", PHOTO),
    "image-segmentation": Signature("Segment[]", input="Picture", example=PHOTO),
    "depth-estimation": Signature("Depth", input="Picture", example=PHOTO),
    "tabular": Signature("Scored[]", "ClassOptions"),
    "text-generation": Signature("Written", "WritingOptions", "string", '"Once upon a time"'),
    "text2text": Signature("Written", "WritingOptions", "string", SENTENCE),
    "automatic-speech-recognition": Signature("Transcript", "SpeechOptions", "Sound", RECORDING),
    "audio-classification": Signature("Scored[]", "ClassOptions", "Sound", f"{RECORDING}, {{ topK: 5 }}"),
}


def signature_of(description: Description) -> Signature | None:
    if (task := description.task) is None or description.outdated:
        return None
    signature = SIGNATURES[task.name]
    takes_pairs = any(each.kind == "hugging_face" for each in description.text)
    if task.name == "text-classification" and takes_pairs:
        # A lone score is nearly always how well a passage answers a query.
        ranks = any(port.name == task.output and (port.shape or [])[1:] == [1] for port in description.outputs)
        return replace(signature, input="string | TextPair", example=PAIR if ranks else SENTENCE)
    if task.name == "feature-extraction" and (description.image or description.text):
        return replace(signature, input="Picture" if description.image else "string")
    if isinstance(task, TextGeneration) and task.chats:
        return replace(signature, input="string | readonly Message[]", example=CHAT)
    if isinstance(task, SpeechRecognition) and not task.decoding:
        return replace(signature, options=NO_OPTIONS)
    if isinstance(task, FillMask):
        return replace(signature, example=as_js(f"The ferry {task.mask_token} at dawn."))
    if isinstance(task, Tabular):
        ports = [port for port in description.inputs if port.name not in description.state]
        cells = [
            _cell(title, x.dtype == "string", task.cells.get(title))
            for x in ports
            for title in description.columns.get(x.name, [x.name])
        ]
        return Signature(
            signature.answer if task.activation else "number[]",
            signature.options if task.activation else NO_OPTIONS,
            "{ " + "; ".join(f"{title}: {kind}" for title, kind, _ in cells) + " }",
            "{ " + ", ".join(f"{title}: {example}" for title, _, example in cells) + " }",
        )
    return signature


def _cell(title: str, is_text: bool, rules: ColumnRules | None) -> tuple[str, str, str]:
    """A column's key, its type and an example, in JavaScript."""
    kind = ("string" if is_text else "number") + (" | null" if rules and rules.may_be_missing else "")
    return as_js(title), kind, as_js(rules.categories[0] if rules and rules.categories else "" if is_text else 0)
