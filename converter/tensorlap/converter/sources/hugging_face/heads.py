"""A model's task and labels, from its class and its config."""

import inspect
import re
from types import SimpleNamespace
from typing import Any

import torch

from tensorlap.bundle import tasks
from tensorlap.bundle.names import Activation, TaskName
from tensorlap.common.errors import TENSORS_ALONE, ConversionError
from tensorlap.converter.sources.hugging_face.sentences import SentenceHead, activation_of, prompt_of

# By what a class's name holds. Any other model with remote code is loaded without a head.
HEADS: dict[str, TaskName] = {
    "ForImageClassification": "image-classification",
    "ForSequenceClassification": "text-classification",
    "ForTokenClassification": "token-classification",
    "ForQuestionAnswering": "question-answering",
    "ForMaskedLM": "fill-mask",
    "ForObjectDetection": "object-detection",
    "ForSemanticSegmentation": "image-segmentation",
    "ForDepthEstimation": "depth-estimation",
    "ForAudioClassification": "audio-classification",
    "ForCTC": "automatic-speech-recognition",
    "ForCausalLM": "text-generation",
}
HAVE_LABELS = ("Classification", "ObjectDetection", "Segmentation")
SOUND_INPUTS = {"input_values", "input_features"}
SENTENCE_VECTOR, PICTURE_VECTOR = "sentence_embedding", "image_embedding"


def labels_of(model: Any) -> list[str] | None:
    by_id = model.config.id2label or {}
    names = [str(by_id.get(number, f"LABEL_{number}")) for number in range(max(by_id, default=-1) + 1)]
    is_named = not all(re.fullmatch(r"LABEL_\d+", name) for name in names)
    return names if is_named and any(head in type(model).__name__ for head in HAVE_LABELS) else None


def task_name_of(model: Any, inputs: set[str], asked: TaskName | None) -> TaskName | None:
    name = next((name for head, name in HEADS.items() if head in type(model).__name__), None)
    has_one_kind_of_input = len(inputs & {"input_ids", "pixel_values"}) == 1
    is_bare = model.base_model is model or type(model).__name__.endswith("EncoderModel")
    if name is None and is_bare and has_one_kind_of_input:
        name = "feature-extraction"
    if name == "text-classification" and inputs & SOUND_INPUTS:
        name = "audio-classification"
    if model.can_generate():
        name = _generating_task(model, inputs)
    if name == "text-classification" and _entailment(model) is not None and asked != name:
        name = "zero-shot-classification"
    if asked and asked != name:
        reason = " None of its labels is entailment." if asked == "zero-shot-classification" else ""
        own = f"is for {name}" if name else "has no task that tensorlap knows"
        raise ConversionError(f"{type(model).__name__} {own}, and --task is {asked}.{reason} Leave that option out.")
    return name


def _generating_task(model: Any, inputs: set[str]) -> TaskName | None:
    if model.config.model_type == "whisper" and model.config.is_encoder_decoder:
        return "automatic-speech-recognition"
    if model.main_input_name != "input_ids" or "input_ids" not in inputs:
        return None
    return "text2text" if model.config.is_encoder_decoder else "text-generation"


def task_of(name: TaskName, model: Any, processor: Any, tokenizer: Any, sentence_model: Any) -> tasks.Task | None:
    """For `feature-extraction`, the model gains the output that the task names."""
    match name:
        case "image-classification" | "text-classification":
            return tasks.Classification(name=name, output="logits", activation=_activation(model, sentence_model))
        case "zero-shot-classification":
            activation = _activation(model, sentence_model)
            return tasks.ZeroShotClassification(output="logits", activation=activation, entailment=_entailment(model))
        case "token-classification":
            return tasks.TokenClassification(output="logits", activation="softmax")
        case "question-answering":
            return tasks.QuestionAnswering(start="start_logits", end="end_logits")
        case "fill-mask" if tokenizer and tokenizer.mask_token:
            return tasks.FillMask(output="logits", mask_token=tokenizer.mask_token, mask_id=tokenizer.mask_token_id)
        case "object-detection":
            return tasks.ObjectDetection(output="logits", layout=_queries(model, processor), extent="picture")
        case "image-segmentation":
            return tasks.ImageSegmentation(output="logits", channels_first=True, threshold=None, extent="picture")
        case "depth-estimation":
            return tasks.DepthEstimation(output="predicted_depth", filter="bicubic", extent="picture")
        case "feature-extraction":
            output = _add_vector(model, sentence_model)
            return tasks.FeatureExtraction(output=output, prompt=prompt_of(sentence_model) if sentence_model else "")
    return None


def _activation(model: Any, cross_encoder: Any) -> Activation:
    if cross_encoder:
        return activation_of(cross_encoder)
    problem = model.config.problem_type
    if problem == "regression":
        return "none"
    return "sigmoid" if problem == "multi_label_classification" or model.config.num_labels == 1 else "softmax"


def _entailment(model: Any) -> Any:
    labels = enumerate(labels_of(model) or ())
    return next((number for number, label in labels if label.lower().startswith("entail")), None)


def _queries(model: Any, processor: Any) -> tasks.QueryDetection:
    """Only the processor's code knows how the logits are read. On zeros, a sigmoid gives a half and a softmax less."""
    count = getattr(model.config, "num_queries", None) or getattr(model.config, "num_detection_tokens", 100)
    if not hasattr(processor, "post_process_object_detection"):
        raise ConversionError(f"The model has no image processor that reads its boxes. Save that too. {TENSORS_ALONE}")
    zeros = SimpleNamespace(logits=torch.zeros(1, count, 200), pred_boxes=torch.zeros(1, count, 4))
    [found] = processor.post_process_object_detection(zeros, threshold=0, target_sizes=torch.ones(1, 2))
    is_sigmoid = found["scores"][0] == 0.5
    return tasks.QueryDetection(
        boxes="pred_boxes", activation="sigmoid" if is_sigmoid else "softmax", most=len(found["scores"])
    )


def _add_vector(model: Any, sentence_model: Any) -> str:
    """By a hook, as a module around the model would change the names of all its layers."""
    signature = inspect.signature(model.forward)
    takes_text = "input_ids" in signature.parameters
    if takes_text:
        model.sentence_head = SentenceHead(sentence_model)

    def with_vector(_: Any, positional: tuple[Any, ...], keywords: dict[str, Any], outputs: Any) -> dict[str, Any]:
        if takes_text:
            given = signature.bind(*positional, **keywords).arguments
            mask = given["attention_mask"] if "attention_mask" in given else torch.ones_like(given["input_ids"])
            return {**outputs, SENTENCE_VECTOR: model.sentence_head(outputs[0], mask)}
        # A transformer that was saved without its pooler has the class token.
        pooled = outputs["pooler_output"] if "pooler_output" in outputs else outputs[0][:, 0]
        return {**outputs, PICTURE_VECTOR: pooled.flatten(1).clone()}

    model.register_forward_hook(with_vector, with_kwargs=True)
    return SENTENCE_VECTOR if takes_text else PICTURE_VECTOR
