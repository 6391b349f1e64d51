"""Makes a small model for a task, and works out Python's answers with the real pipeline.

It imports PyTorch, so the tests run it in a process of their own: small_models.py FOLDER.
"""

import json
import sys
from pathlib import Path

import numpy as np
import torch
import transformers as hf
from PIL import Image
from tokenizers import pre_tokenizers

LETTERS = "abcdefghijklmnopqrstuvwxyz"
WORDS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "the", "ferry", "dawn", *".,?!", *LETTERS, *(f"##{x}" for x in LETTERS)]  # fmt: skip
STORY = "😀 Zoë took the ferry at dawn, to Åland."
TEXTS = [STORY, "THE end!", "the ferry at dawn. " * 30]
BERT = {"vocab_size": len(WORDS), "hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 32, "max_position_embeddings": 64, "initializer_range": 0.5}  # fmt: skip
RESNET = {"embedding_size": 8, "hidden_sizes": [8, 16], "depths": [1, 1], "layer_type": "basic"}


def named(*labels):
    return {"id2label": dict(enumerate(labels)), "label2id": {label: id for id, label in enumerate(labels)}}


def save_bert(kind, folder, **config):
    kind(hf.BertConfig(**BERT, **config)).save_pretrained(folder)
    hf.BertTokenizer(vocab={word: id for id, word in enumerate(WORDS)}, model_max_length=48).save_pretrained(folder)
    return str(folder)


def in_code_units(text, found):
    return found | {key: len(text[: found[key]].encode("utf-16-le")) // 2 for key in ("start", "end")}


def multi_label(folder):
    config = named("spam", "rude", "urgent") | {"problem_type": "multi_label_classification"}
    run = hf.pipeline("text-classification", save_bert(hf.BertForSequenceClassification, folder, **config), top_k=None)
    inputs = [*TEXTS, {"text": TEXTS[2], "text_pair": STORY}]
    return [(inputs, {}, run(inputs, truncation=True)), (STORY, {"topK": 1}, run([STORY])[0][:1])]


def zero_shot(folder):
    """A BART, as most such models are. It reads the token that ends a text, and its tokenizer is of byte pairs."""
    sizes = {f"{side}_{size}": count for side in ("encoder", "decoder") for size, count in (("layers", 1), ("attention_heads", 2), ("ffn_dim", 16))}  # fmt: skip
    pieces = ["<s>", "<pad>", "</s>", "<unk>", "<mask>", *sorted(pre_tokenizers.ByteLevel.alphabet())]
    labels = named("contradiction", "neutral", "entailment")
    config = hf.BartConfig(
        vocab_size=len(pieces), d_model=16, max_position_embeddings=96, init_std=0.5, **sizes, **labels
    )
    hf.BartForSequenceClassification(config).save_pretrained(folder)
    vocab = {piece: id for id, piece in enumerate(pieces)}
    hf.RobertaTokenizer(vocab=vocab, merges=[], model_max_length=96).save_pretrained(folder)
    run = hf.pipeline("zero-shot-classification", str(folder))
    labels, calls = ["sea", "a war", "fun"], []
    for text, ours, theirs in [
        (STORY, {}, {}),
        (TEXTS[2], {"multiLabel": True}, {"multi_label": True}),
        (TEXTS[1], {"hypothesisTemplate": "On {}!"}, {"hypothesis_template": "On {}!"}),
    ]:
        found = run(text, labels, **theirs)
        calls.append((text, {"labels": labels, **ours}, {"labels": found["labels"], "scores": found["scores"]}))
    return calls


def reranker(folder):
    from sentence_transformers import CrossEncoder

    source = save_bert(hf.BertForSequenceClassification, folder / "plain", num_labels=1)
    (model := CrossEncoder(source, activation_fn=torch.nn.Identity(), max_length=30)).save(str(folder))
    pairs = [["the ferry?", text] for text in TEXTS]
    return [(pairs, {}, [[{"score": score}] for score in model.predict(pairs).tolist()])]


def embedding(folder):
    from sentence_transformers import SentenceTransformer
    from sentence_transformers.base.modules import Dense, Normalize, Transformer
    from sentence_transformers.sentence_transformer.modules import Pooling

    encoder = Transformer(save_bert(hf.BertModel, folder / "plain"), max_seq_length=20)
    modules = [encoder, Pooling(16, ("cls", "max", "mean")), Dense(48, 6), Normalize()]
    (model := SentenceTransformer(modules=modules, prompts={"query": "ask. "}, default_prompt_name="query")).save(
        str(folder)
    )
    return [(TEXTS, {}, model.encode(TEXTS).tolist())]


def entities(folder):
    source = save_bert(hf.BertForTokenClassification, folder, **named("O", "B-PER", "I-PER", "B-LOC", "I-LOC"))
    run = hf.pipeline("token-classification", source, aggregation_strategy="simple")
    return [(text, {}, [in_code_units(text, found) for found in run(text)]) for text in TEXTS]


def question(folder):
    source, calls = save_bert(hf.BertForQuestionAnswering, folder), []
    tokenizer, model = (
        hf.AutoTokenizer.from_pretrained(source),
        hf.AutoModelForQuestionAnswering.from_pretrained(source),
    )
    for context in (STORY, " ".join(f"{letter}q the {letter}" for letter in LETTERS)):
        options = {"truncation": "only_second", "stride": 20, "return_overflowing_tokens": True}
        spans = []
        for window in tokenizer("who?", context, **options).encodings:
            logits = model(torch.tensor([window.ids]), token_type_ids=torch.tensor([window.type_ids]))
            places = [place for place, sequence in enumerate(window.sequence_ids) if sequence == 1]
            starts, ends = (row[0, [0, *places]].softmax(0)[1:].tolist() for row in logits.values())
            spans += [
                (starts[first] * ends[last], window.offsets[places[first]][0], window.offsets[places[last]][1])
                for first in range(len(places))
                for last in range(first, len(places))
            ]
        score, start, end = max(spans)
        found = {"answer": context[start:end], "start": start, "end": end, "score": score}
        calls.append(({"question": "who?", "context": context}, {}, in_code_units(context, found)))
    return calls


def fill_mask(folder):
    def fields(found):
        return (
            list(map(fields, found)) if isinstance(found, list) else {k: v for k, v in found.items() if k != "sequence"}
        )

    run = hf.pipeline("fill-mask", save_bert(hf.BertForMaskedLM, folder))
    return [(text, {}, fields(run(text))) for text in ("The [MASK] at dawn.", "[MASK] or [MASK]?")]


def on_photos(task, folder, model, processor, **options):
    """Gives each photo's name, with the pipeline's answer."""
    for module in model.modules():  # as they start, most of these networks give the same answer to every photo
        if isinstance(module, torch.nn.Conv2d | torch.nn.Linear):
            torch.nn.init.kaiming_normal_(module.weight, nonlinearity="linear")
    for part in (model, processor):
        part.save_pretrained(folder)
    run, exif = hf.pipeline(task, str(folder)), Image.Exif()
    exif[0x0112] = 6
    pixels = Image.fromarray(np.random.default_rng(0).integers(0, 256, (9, 12, 3), "uint8")).resize((117, 80), 0)
    pixels.save(folder / "wide.jpg")
    pixels.save(folder / "turned.webp", exif=exif, lossless=True)
    return [({"file": name}, run(str(folder / name), **options)) for name in ("wide.jpg", "turned.webp")]


def image_classes(folder):
    model = hf.ResNetForImageClassification(hf.ResNetConfig(**RESNET, **named(*"abcdefg")))
    processor = hf.ConvNextImageProcessor(size={"shortest_edge": 32}, crop_pct=0.8)
    return [(file, {"topK": 5}, found) for file, found in on_photos("image-classification", folder, model, processor)]


def image_vector(folder):
    model = hf.ViTModel(hf.ViTConfig(**BERT, image_size=32, patch_size=8))
    processor = hf.ViTImageProcessor(size={"height": 32, "width": 32})
    answers = on_photos("image-feature-extraction", folder, model, processor, pool=True)
    return [(file, {}, found[0]) for file, found in answers]


def detector(folder, **sizing):
    layers = {"encoder_layers": 1, "decoder_layers": 2, "encoder_ffn_dim": 16, "decoder_ffn_dim": 16, "d_model": 16}
    backbone = hf.ResNetConfig(**RESNET, out_features=["stage2"])
    heads = {"encoder_attention_heads": 2, "decoder_attention_heads": 2, "num_queries": 6, "init_std": 1.0}
    model = hf.DetrForObjectDetection(hf.DetrConfig(backbone_config=backbone, **layers, **heads, **named(*"abc")))
    processor = hf.DetrImageProcessor(**sizing or {"size": {"shortest_edge": 48, "longest_edge": 64}})
    answers = on_photos("object-detection", folder, model, processor, threshold=0.1)
    return [(file, {"threshold": 0.1}, sorted(found, key=lambda each: -each["score"])) for file, found in answers]


def padded_detector(folder):
    return detector(folder, size={"max_height": 56, "max_width": 56}, pad_size={"height": 56, "width": 56})


def plane(picture):
    values = np.asarray(picture)
    return {"data": values.ravel().tolist(), "width": values.shape[1], "height": values.shape[0]}


def segmenter(folder):
    sizes = {"depths": [1, 1], "sr_ratios": [2, 1], "hidden_sizes": [8, 16], "patch_sizes": [7, 3], "strides": [4, 2]}
    config = hf.SegformerConfig(num_encoder_blocks=2, **sizes, num_attention_heads=[1, 2], mlp_ratios=[2, 2], decoder_hidden_size=16, **named("sky", "sea", "ship"))  # fmt: skip
    processor = hf.SegformerImageProcessor(size={"height": 48, "width": 48})
    answers = on_photos("image-segmentation", folder, hf.SegformerForSemanticSegmentation(config), processor)
    return [(file, {}, [each | {"mask": plane(each["mask"])} for each in found]) for file, found in answers]


def depth(folder):
    stages = {"out_indices": [1, 2], "reshape_hidden_states": False}
    backbone = hf.Dinov2Config(hidden_size=16, num_hidden_layers=2, num_attention_heads=2, image_size=28, **stages)
    neck = {"reassemble_hidden_size": 16, "neck_hidden_sizes": [8, 8], "reassemble_factors": [2, 1]}
    config = hf.DepthAnythingConfig(backbone_config=backbone, **neck, fusion_hidden_size=8, head_hidden_size=8)
    processor = hf.DPTImageProcessor(size={"height": 56, "width": 56}, keep_aspect_ratio=True, ensure_multiple_of=14)
    answers = on_photos("depth-estimation", folder, hf.DepthAnythingForDepthEstimation(config), processor)
    return [(file, {}, {key: plane(value) for key, value in found.items()}) for file, found in answers]


MAKERS = [
    multi_label, zero_shot, reranker, embedding, entities, question, fill_mask, image_classes, image_vector, detector,
    padded_detector, segmenter, depth,
]  # fmt: skip

if __name__ == "__main__":
    for make in MAKERS:
        torch.manual_seed(0)
        calls = make(folder := Path(sys.argv[1], make.__name__))
        (folder / "calls.json").write_text(json.dumps(calls, default=np.generic.item))
