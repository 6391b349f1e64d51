"""Makes a tiny random model of each family that writes or hears, and works out Python's answers.

It imports PyTorch, so the tests run it in a process of their own: small_writers.py FOLDER.
"""

import json
import sys
from pathlib import Path

import numpy as np
import torch
import transformers as hf
from scipy import io
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors

from tensorlap.converter.samples.sounds import lifelike_sound

STORY = "😀 Zoë took the ferry at dawn, to Åland, and did not come back."
CHAT = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Où est le café?"}]
TEMPLATE = (
    "{{ bos_token }}{% for each in messages %}{{ each.role }}: {{ each.content | trim }}{{ eos_token }}{% endfor %}"
    "{% if add_generation_prompt %}assistant:{% endif %}"
)
SPECIAL = {"bos_token": "<s>", "pad_token": "<pad>", "eos_token": "</s>"}
BYTES = sorted(pre_tokenizers.ByteLevel.alphabet())
IDS = {"vocab_size": 259, "bos_token_id": 0, "pad_token_id": 1, "eos_token_id": 2}
DECODER = IDS | {"hidden_size": 32, "intermediate_size": 48, "num_hidden_layers": 2, "num_attention_heads": 4, "num_key_value_heads": 2, "max_position_embeddings": 160, "initializer_range": 0.3}  # fmt: skip
BOTH_SIDES = {f"{side}_{size}": count for side in ("encoder", "decoder") for size, count in (("layers", 2), ("attention_heads", 2), ("ffn_dim", 32))}  # fmt: skip
WAV2VEC2 = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 16, "conv_dim": [8] * 7, "num_conv_pos_embeddings": 8, "num_conv_pos_embedding_groups": 2, "initializer_range": 0.5}  # fmt: skip
LABELS = {"id2label": dict(enumerate(["bell", "dog", "rain"]))}
RATE = 16_000


def byte_tokenizer(template, **settings):
    own = Tokenizer(models.BPE({piece: id for id, piece in enumerate([*SPECIAL.values(), *BYTES])}, []))
    own.pre_tokenizer, own.decoder = pre_tokenizers.ByteLevel(add_prefix_space=False), decoders.ByteLevel()
    own.post_processor = processors.TemplateProcessing(single=template, special_tokens=[("<s>", 0), ("</s>", 2)])
    return hf.PreTrainedTokenizerFast(tokenizer_object=own, **SPECIAL, **settings)


def writer(kind, config, **generation):
    def make(folder):
        model, has_encoder = kind(config).eval(), config.is_encoder_decoder
        model.generation_config.update(**generation)
        tokenizer = byte_tokenizer("$A </s>", model_max_length=100) if has_encoder else byte_tokenizer("<s> $A")
        tokenizer.chat_template = TEMPLATE if kind is hf.LlamaForCausalLM else None
        for part in (model, tokenizer):
            part.save_pretrained(folder)

        def call(given, count, ours=None, **theirs):
            encode = tokenizer if isinstance(given, str) else tokenizer.apply_chat_template
            tokens = encode(
                given, return_tensors="pt", **({} if isinstance(given, str) else {"add_generation_prompt": True})
            )
            ids = model.generate(
                tokens.input_ids, attention_mask=tokens.attention_mask, max_new_tokens=count, do_sample=False, **theirs
            )[0]
            text = tokenizer.decode(ids if has_encoder else ids[tokens.input_ids.shape[1] :], skip_special_tokens=True)
            return given, {"maxNewTokens": count, "temperature": 0, **(ours or {})}, {"text": text}

        return [
            call(STORY, 24),
            call("a", 12),
            call(STORY[:30] + "!", 16, {"repetitionPenalty": 1.7}, repetition_penalty=1.7),
            *([call(CHAT, 10)] if tokenizer.chat_template else []),
        ]

    return make


def recording(folder, seconds):
    sound = lifelike_sound(seconds, RATE, 7)
    io.wavfile.write(folder / f"{seconds}.wav", RATE, (sound * 2**15).astype("int16"))
    return {"file": f"{seconds}.wav"}, sound


def whisper(folder):
    """Its window is 2 s long, so a few seconds are a long recording."""
    names = ["endoftext", "startoftranscript", "en", "de", "fr", "translate", "transcribe", "startoflm", "startofprev", "nospeech", "notimestamps"]  # fmt: skip
    special, timestamps = [f"<|{name}|>" for name in names], [f"<|{step / 50:.2f}|>" for step in range(101)]
    tokenizer = hf.WhisperTokenizer(vocab={piece: id for id, piece in enumerate([*BYTES, special[0]])}, merges=[])
    tokenizer.add_special_tokens({"additional_special_tokens": special[1:]})
    tokenizer.add_tokens(timestamps)
    ids = dict(zip(names, tokenizer.convert_tokens_to_ids(special), strict=True))
    ends = dict.fromkeys(("bos_token_id", "eos_token_id", "pad_token_id"), ids["endoftext"])
    ends["decoder_start_token_id"] = ids["startoftranscript"]
    sizes = {"d_model": 32, "max_source_positions": 100, "max_target_positions": 48, "init_std": 0.4}
    config = hf.WhisperConfig(vocab_size=len(tokenizer), **sizes, **BOTH_SIDES, **ends, begin_suppress_tokens=None)
    model, extractor = hf.WhisperForConditionalGeneration(config).eval(), hf.WhisperFeatureExtractor(chunk_length=2)
    model.generation_config = hf.GenerationConfig(
        **ends,
        is_multilingual=True,
        lang_to_id={f"<|{code}|>": ids[code] for code in ("en", "de", "fr")},
        task_to_id={name: ids[name] for name in ("translate", "transcribe")},
        forced_decoder_ids=[[1, None], [2, ids["transcribe"]]],
        no_timestamps_token_id=ids["notimestamps"],
        max_initial_timestamp_index=20,
        max_new_tokens=20,
        # All but letters, so that the pieces of a text join as the whole does.
        suppress_tokens=[id for id, piece in enumerate(BYTES) if not (piece.isascii() and piece.isalpha())]
        + [ids[name] for name in names[1:-1]],
        begin_suppress_tokens=[ids["endoftext"]],
    )
    for part in (model, tokenizer, extractor):
        part.save_pretrained(folder)

    def call(seconds, ours, **theirs):
        file, sound = recording(folder, seconds)
        whole = {"truncation": False, "padding": "longest"} if seconds > 2 else {}
        features = extractor(sound, sampling_rate=RATE, return_tensors="pt", **whole).input_features
        found = model.generate(features, return_segments=True, return_timestamps=True, **theirs)
        chunks = [
            {"timestamp": [round(float(each[end]), 2) for end in ("start", "end")], "text": text}
            for each in found["segments"][0]
            if (text := tokenizer.decode(each["tokens"], skip_special_tokens=True))
        ]
        return (
            file,
            ours | {"returnTimestamps": True},
            {"text": "".join(each["text"] for each in chunks), "chunks": chunks},
        )

    file, sound = recording(folder, 1.5)
    features = extractor(sound, sampling_rate=RATE, return_tensors="pt").input_features
    # A random model writes timestamps unasked, from which transformers would hear the sound again.
    tokens = (
        model.generate(features, return_dict_in_generate=True, force_unique_generate_call=True).sequences[0].tolist()
    )
    text = tokenizer.decode([token for token in tokens if token < ids["notimestamps"]], skip_special_tokens=True)
    plain = file, {}, {"text": text, "language": tokenizer.decode(tokens[1]).strip("<|>")}
    translating = {"language": "de", "task": "translate"}
    return [plain, call(1.2, translating, **translating), call(7.3, {})]


def listener(task, kind, config, extractor):
    def make(folder):
        for part in (kind(config), extractor):
            part.save_pretrained(folder)
        if kind is hf.Wav2Vec2ForCTC:
            (folder / "vocab.json").write_text(
                json.dumps({x: id for id, x in enumerate(["<pad>", "<s>", "</s>", "<unk>", *"|ABCD'"])})
            )
            hf.Wav2Vec2CTCTokenizer(folder / "vocab.json").save_pretrained(folder)
        run = hf.pipeline(task, str(folder))
        return [(file, {}, run(sound)) for file, sound in (recording(folder, seconds) for seconds in (0.4, 2.5))]

    return make


STRETCHED = {"rope_type": "longrope", "rope_theta": 1e4, "short_factor": [1.0, 1.5, 2.0, 3.0], "long_factor": [9.0] * 4, "original_max_position_embeddings": 128}  # fmt: skip
WINDOWED = {"sliding_window": 9, "head_dim": 16, "layer_types": ["sliding_attention", "full_attention"]}
CLASSIFY = "audio-classification"
MAKERS = {
    "gpt2": writer(hf.GPT2LMHeadModel, hf.GPT2Config(**IDS, n_embd=32, n_layer=2, n_head=2, n_positions=100, initializer_range=0.3)),
    "llama": writer(hf.LlamaForCausalLM, hf.LlamaConfig(**DECODER, tie_word_embeddings=True)),
    "qwen": writer(hf.Qwen3ForCausalLM, hf.Qwen3Config(**DECODER, head_dim=16), repetition_penalty=1.1, do_sample=True, top_k=20),
    "phi": writer(hf.Phi3ForCausalLM, hf.Phi3Config(**DECODER, rope_parameters=STRETCHED, original_max_position_embeddings=128)),
    "gemma": writer(hf.Gemma2ForCausalLM, hf.Gemma2Config(**DECODER, **WINDOWED, attn_logit_softcapping=3.0)),
    # Its heads are 12 wide, which is no whole number of a backend's panels.
    "mistral": writer(hf.MistralForCausalLM, hf.MistralConfig(**DECODER, sliding_window=9, head_dim=12)),
    "t5": writer(hf.T5ForConditionalGeneration, hf.T5Config(**IDS, d_model=32, d_kv=8, d_ff=32, num_layers=2, num_heads=2, decoder_start_token_id=1, initializer_factor=2.0)),
    "bart": writer(hf.BartForConditionalGeneration, hf.BartConfig(**IDS, d_model=32, max_position_embeddings=100, init_std=0.4, **BOTH_SIDES), no_repeat_ngram_size=2, forced_bos_token_id=0, forced_eos_token_id=2, min_length=5),
    "whisper": whisper,
    "ctc": listener("automatic-speech-recognition", hf.Wav2Vec2ForCTC, hf.Wav2Vec2Config(**WAV2VEC2, vocab_size=10), hf.Wav2Vec2FeatureExtractor()),
    "ast": listener(CLASSIFY, hf.ASTForAudioClassification, hf.ASTConfig(hidden_size=16, num_hidden_layers=1, num_attention_heads=2, intermediate_size=16, max_length=100, num_mel_bins=32, initializer_range=0.3, **LABELS), hf.ASTFeatureExtractor(max_length=100, num_mel_bins=32)),
    "whisper_classes": listener(CLASSIFY, hf.WhisperForAudioClassification, hf.WhisperConfig(d_model=16, max_source_positions=100, init_std=0.2, classifier_proj_size=8, **BOTH_SIDES, **LABELS), hf.WhisperFeatureExtractor(chunk_length=2)),
}  # fmt: skip

if __name__ == "__main__":
    for name, make in MAKERS.items():
        torch.manual_seed(0)
        (folder := Path(sys.argv[1], name)).mkdir(parents=True)
        (folder / "calls.json").write_text(json.dumps(make(folder), default=np.generic.item))
    hf.MambaForCausalLM(hf.MambaConfig(**IDS, hidden_size=8, num_hidden_layers=1)).save_pretrained(
        folder := Path(sys.argv[1], "mamba")
    )
    byte_tokenizer("$A").save_pretrained(folder)
