"""From a model's generation config to the rules that the loader follows."""

from typing import Any

from tensorlap.bundle.decoding import Decoding, WhisperLayout
from tensorlap.common.errors import ConversionError
from tensorlap.converter.sources.hugging_face.importer import GENERATION_CONFIG

USUAL_NEW_TOKENS, USUAL_TOP_K = 256, 50  # as in transformers' pipelines
UNSET_LENGTH = 20  # what older releases of transformers wrote for none
# The settings that would change the text, and that the loader lacks, each with the value at which it does nothing.
LACKING: dict[str, object] = {
    "bad_words_ids": [],
    "compression_ratio_threshold": None,
    "condition_on_prev_tokens": False,
    "dola_layers": None,
    "encoder_no_repeat_ngram_size": 0,
    "encoder_repetition_penalty": 1,
    "exponential_decay_length_penalty": None,
    "force_words_ids": [],
    "guidance_scale": 1,
    "logprob_threshold": None,
    "no_speech_threshold": None,
    "penalty_alpha": 0,
    "return_timestamps": False,
    "sequence_bias": None,
    "token_healing": False,
    "watermarking_config": None,
}
LACKING_IN_SAMPLING = {"epsilon_cutoff": 0, "eta_cutoff": 0, "top_h": None, "typical_p": 1}


def decoding_of(model: Any, tokenizer: Any, context: int) -> Decoding:
    config, has_encoder = model.generation_config, model.config.is_encoder_decoder

    def setting(name: str, usual: Any = None) -> Any:
        return usual if (value := getattr(config, name, None)) is None else value

    lacking = LACKING | (LACKING_IN_SAMPLING if config.do_sample else {}) | ({} if has_encoder else {"min_length": 0})
    if named := [name for name, idle in lacking.items() if setting(name, idle) != idle]:
        raise ConversionError(
            f"The model's {GENERATION_CONFIG} sets {named[0]}, which tensorlap cannot follow. Take that out of a copy."
        )
    start = _as_list(setting("decoder_start_token_id", config.bos_token_id)) if has_encoder else []
    if has_encoder and not start:
        raise ConversionError(f"The model has no decoder_start_token_id. Add it to its {GENERATION_CONFIG}.")
    length = setting("max_length", UNSET_LENGTH)
    is_bpe = type(tokenizer.backend_tokenizer.model).__name__ == "BPE"
    return Decoding(
        vocabulary=model.get_output_embeddings().weight.shape[0],
        context=context,
        start_tokens=start,
        end_tokens=_as_list(config.eos_token_id),
        max_new_tokens=setting("max_new_tokens", length - 1 if start and length != UNSET_LENGTH else USUAL_NEW_TOKENS),
        max_length=None if start or config.max_new_tokens or length == UNSET_LENGTH else length,
        min_new_tokens=setting("min_new_tokens", max(setting("min_length", 0) - len(start), 0)),
        samples=setting("do_sample", False),
        temperature=setting("temperature", 1),
        top_k=setting("top_k", USUAL_TOP_K),
        top_p=setting("top_p", 1),
        min_p=setting("min_p", 0),
        repetition_penalty=setting("repetition_penalty", 1),
        no_repeat_ngram_size=setting("no_repeat_ngram_size", 0),
        suppress_tokens=setting("suppress_tokens", []),
        begin_suppress_tokens=setting("begin_suppress_tokens", []),
        first_token=config.forced_bos_token_id,
        last_token=next(iter(_as_list(config.forced_eos_token_id)), None),
        stop_strings=_as_list(config.stop_strings),
        tidies_spaces=bool(tokenizer.clean_up_tokenization_spaces) and not is_bpe,
    )


def beam_warnings(model: Any) -> list[str]:
    beams = model.generation_config.num_beams or 1
    return [f"Its config asks for a search with {beams} beams. It writes as with num_beams=1."] if beams > 1 else []


def whisper_layout(model: Any, extractor: Any) -> WhisperLayout:
    from transformers.models.whisper.tokenization_whisper import TO_LANGUAGE_CODE

    config = model.generation_config
    if not hasattr(config, "no_timestamps_token_id"):
        raise ConversionError(
            f"The model's {GENERATION_CONFIG} lacks Whisper's tokens. Copy in that of its base model."
        )
    is_multilingual = getattr(config, "is_multilingual", False)
    languages = {name.strip("<|>"): token for name, token in config.lang_to_id.items()} if is_multilingual else {}
    tasks = config.task_to_id if is_multilingual else {}
    language, task = getattr(config, "language", None), getattr(config, "task", None)
    if language is None and task is None:  # the older way to say both
        pairs = getattr(config, "forced_decoder_ids", None) or getattr(model.config, "forced_decoder_ids", None) or ()
        forced = {token for _, token in pairs}
        language, task = (next((key for key in each if each[key] in forced), None) for each in (languages, tasks))
    return WhisperLayout(
        hop=extractor.hop_length,
        frame_length=extractor.n_fft,
        frames=extractor.nb_max_frames,
        frames_per_timestamp=extractor.nb_max_frames // model.config.max_source_positions,
        languages=languages,
        tasks=tasks,
        language=language and TO_LANGUAGE_CODE.get(language.lower(), language.lower().strip("<|>")),
        task=task,
        no_timestamps=config.no_timestamps_token_id,
        latest_first_timestamp=getattr(config, "max_initial_timestamp_index", None),
    )


def chat_settings(tokenizer: Any) -> dict[str, Any] | None:
    templates = tokenizer.chat_template
    if not (template := templates.get("default") if isinstance(templates, dict) else templates):
        return None
    named = {name: token for name, token in tokenizer.special_tokens_map.items() if isinstance(token, str)}
    return {"template": template, "special_tokens": named}


def _as_list(value: Any) -> list[Any]:
    return [] if value is None else list(value) if isinstance(value, list | tuple) else [value]
