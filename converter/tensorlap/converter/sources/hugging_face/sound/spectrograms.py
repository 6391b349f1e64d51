"""transformers' feature extractors for sound, as modules that can be exported. Each takes [1, samples]."""

from typing import Any

import numpy as np
import torch
from torch.nn import functional
from transformers import audio_utils

from tensorlap.common.errors import ConversionError
from tensorlap.converter.arrays import Array


class MelPower(torch.nn.Module):  # type: ignore[misc]
    """Gives [1, frames, bands]. All that happens to a frame before it is squared is linear, so one convolution."""

    def __init__(self, impulses: Array, fft_length: int, hop: int, filters: Array) -> None:
        """Each row of `impulses` is a frame with a single 1, as it is just before the Fourier transform."""
        super().__init__()
        spectra = np.fft.rfft(impulses, fft_length).T
        self.basis = torch.nn.Buffer(torch.tensor(np.concatenate([spectra.real, spectra.imag])[:, None]).float())
        self.filters = torch.nn.Buffer(torch.tensor(filters).float())
        self._hop = hop

    def forward(self, sound: torch.Tensor) -> torch.Tensor:
        parts = functional.conv1d(sound[:, None], self.basis, stride=self._hop).transpose(1, 2)
        real, imaginary = parts.square().chunk(2, -1)
        return (real + imaginary) @ self.filters


class WhisperFeatures(torch.nn.Module):  # type: ignore[misc]
    shortest = 1
    FLOOR, RANGE = 1e-10, 8  # the second in powers of ten, below the loudest

    def __init__(self, extractor: Any) -> None:
        super().__init__()
        if getattr(extractor, "dither", 0):
            raise ConversionError("The model's feature extractor adds noise. Set its dither to 0.")
        self.frames, self._samples, self._margin = extractor.nb_max_frames, extractor.n_samples, extractor.n_fft // 2
        self.window_length = (self.frames - 1) * extractor.hop_length + extractor.n_fft
        window = np.diag(audio_utils.window_function(extractor.n_fft, "hann"))
        self.power = MelPower(window, extractor.n_fft, extractor.hop_length, extractor.mel_filters)

    def forward(self, sound: torch.Tensor) -> torch.Tensor:
        filled = functional.pad(sound, (0, self._samples))[:, : self._samples]
        window = functional.pad(filled, (self._margin, self._margin), "reflect")[:, : self.window_length]
        return self.of_window(window, torch.tensor(self.frames), torch.tensor(-np.inf))[0]

    def of_window(self, window: torch.Tensor, frames: torch.Tensor, peak: torch.Tensor) -> tuple[Any, Any]:
        """With its loudest value. Only so many `frames` hold sound, and the recording's other windows reach `peak`."""
        levels = self.power(window).clamp(min=self.FLOOR).log10()
        is_heard = (torch.arange(self.frames) < frames)[:, None]
        loudest = torch.where(is_heard, levels, -np.inf).amax((0, 1, 2))
        scaled = (torch.maximum(levels, torch.maximum(loudest, peak) - self.RANGE) + 4) / 4
        return torch.where(is_heard, scaled, 0).transpose(1, 2), loudest


class AstFeatures(torch.nn.Module):  # type: ignore[misc]
    """Kaldi's filter bank, for the Audio Spectrogram Transformer."""

    FRAME, HOP, FFT_LENGTH, EMPHASIS, LOWEST_HERTZ = 400, 160, 512, 0.97, 20
    shortest = FRAME

    def __init__(self, extractor: Any) -> None:
        super().__init__()
        centred = np.eye(self.FRAME) - 1 / self.FRAME
        emphasised = centred - self.EMPHASIS * np.concatenate([centred[:, :1], centred[:, :-1]], 1)
        filters = audio_utils.mel_filter_bank(
            self.FFT_LENGTH // 2 + 1,
            extractor.num_mel_bins,
            self.LOWEST_HERTZ,
            extractor.sampling_rate // 2,
            extractor.sampling_rate,
            mel_scale="kaldi",
            triangularize_in_mel_space=True,
        )
        self.power = MelPower(emphasised * np.hanning(self.FRAME), self.FFT_LENGTH, self.HOP, filters)
        self._frames = extractor.max_length
        self._mean = float(extractor.mean) if extractor.do_normalize else 0.0
        self._spread = 2.0 * extractor.std if extractor.do_normalize else 1.0

    def forward(self, sound: torch.Tensor) -> torch.Tensor:
        levels = self.power(sound).clamp(min=torch.finfo(torch.float32).eps).log()
        return (functional.pad(levels, (0, 0, 0, self._frames))[:, : self._frames] - self._mean) / self._spread


class Waveform(torch.nn.Module):  # type: ignore[misc]
    """For wav2vec2 and its kin, which learn their own filters."""

    shortest = 400
    EPSILON = 1e-7

    def __init__(self, extractor: Any) -> None:
        super().__init__()
        self._normalises = extractor.do_normalize

    def forward(self, sound: torch.Tensor) -> torch.Tensor:
        if not self._normalises:
            return sound
        centred = sound - sound.mean(1, keepdim=True)
        return centred / (centred.square().mean(1, keepdim=True) + self.EPSILON).sqrt()


# By the extractor's class.
FRONT_ENDS: dict[str, type[WhisperFeatures | AstFeatures | Waveform]] = {
    "ASTFeatureExtractor": AstFeatures,
    "Wav2Vec2FeatureExtractor": Waveform,
    "WhisperFeatureExtractor": WhisperFeatures,
}
