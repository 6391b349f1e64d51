"""How a model's scores become text. Part of the manifest, a stored format. web/loader/task.ts reads it."""

from typing import Literal

from pydantic import Field, NonNegativeInt, PositiveInt

from tensorlap.common.record import Record


class Decoding(Record):
    """How tokens are chosen, by the model's generation config."""

    vocabulary: PositiveInt
    context: PositiveInt = Field(description="The most tokens that the decoder holds.")
    start_tokens: list[NonNegativeInt] = Field(description="What an encoder's decoder starts from.")
    end_tokens: list[NonNegativeInt]
    max_new_tokens: PositiveInt
    max_length: PositiveInt | None = Field(None, description="If set, it limits prompt and answer together instead.")
    min_new_tokens: NonNegativeInt
    samples: bool = Field(description="Whether it samples unless it is told otherwise.")
    temperature: float
    top_k: NonNegativeInt
    top_p: float
    min_p: float
    repetition_penalty: float
    no_repeat_ngram_size: NonNegativeInt
    suppress_tokens: list[int]
    begin_suppress_tokens: list[int]
    first_token: NonNegativeInt | None
    last_token: NonNegativeInt | None = Field(description="Forced, if the answer reaches its limit.")
    stop_strings: list[str]
    tidies_spaces: bool = Field(description="Whether a space before punctuation is taken out of the text.")


class WhisperLayout(Record):
    """An encoder hears a window of the sound, and a decoder writes its words."""

    kind: Literal["whisper"] = "whisper"
    hop: PositiveInt = Field(description="The samples from one frame of the spectrogram to the next.")
    frame_length: PositiveInt
    frames: PositiveInt = Field(description="Of one window.")
    frames_per_timestamp: PositiveInt
    languages: dict[str, NonNegativeInt] = Field(description="Tokens by their codes; none for English alone.")
    tasks: dict[str, NonNegativeInt]
    language: str | None
    task: str | None
    no_timestamps: NonNegativeInt = Field(description="The token that the timestamps follow.")
    latest_first_timestamp: NonNegativeInt | None


class CtcLayout(Record):
    """Each frame of the sound has scores for the classes."""

    kind: Literal["ctc"] = "ctc"
    spellings: list[str] = Field(description="What each class adds to the text.")
