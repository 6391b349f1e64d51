"""The user's own samples, labels and preprocessing of images."""

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from tensorlap.bundle.manifest import ImagePreprocessing
from tensorlap.bundle.names import usable_name
from tensorlap.common.errors import ConversionError, first_few, summary_of
from tensorlap.converter.arrays import MAX_INPUT_VALUES, Array, Feed, check_sample_size
from tensorlap.converter.options import SampleOptions
from tensorlap.converter.samples.array_files import as_arrays, only, read_json, read_numpy
from tensorlap.converter.samples.images import preprocessing_for, read_image, scaling, takes_images
from tensorlap.converter.samples.labels import read_labels
from tensorlap.converter.samples.slot import Slot
from tensorlap.converter.samples.tables import read_table

MAX_SAMPLES = 100
IMAGES = {".jpg", ".jpeg", ".jfif", ".png", ".webp", ".gif", ".bmp", ".tif", ".tiff", ".avif"}
ARRAYS = {".npy", ".npz"}
SUFFIXES = {*IMAGES, *ARRAYS, ".csv", ".tsv", ".json"}
ACCEPTED = "Give a .npy, .npz, .json or .csv file, an image, or a folder of them."

Item = tuple[str, Callable[[], Array]]  # where a sample is from, and how to get it: most of a large set is never read


@dataclass(frozen=True)
class UserSamples:
    feeds: list[tuple[str, Feed]] = field(default_factory=list)  # each with where it came from
    labels: list[str] | None = None
    image: ImagePreprocessing | None = None
    warnings: list[str] = field(default_factory=list)


def check_paths(options: SampleOptions) -> None:
    """What can be refused before the model is loaded."""
    for _, source in options.given:
        if isinstance(source, str | os.PathLike):
            _files(Path(source).expanduser(), [])
    if options.labels is not None:
        read_labels(options.labels)
    if options.image_range is not None:
        scaling(options.image_range)


def read_user_samples(options: SampleOptions, slots: Sequence[Slot]) -> UserSamples:
    reader = _Reader(options, slots)
    for name, source in options.given:
        reader.add(name, source)
    feeds = reader.feeds()
    if reader.preprocessing is None and (options.image_range or options.image_resize or options.image_channels):
        reader.preprocessing = preprocessing_for(_image_slot(slots), options)
    return UserSamples(
        feeds, None if options.labels is None else read_labels(options.labels), reader.preprocessing, reader.warnings
    )


class _Reader:
    def __init__(self, options: SampleOptions, slots: Sequence[Slot]) -> None:
        self._options, self._slots = options, {slot.name: slot for slot in slots}
        self._items: dict[str, list[Item]] = {}
        self.preprocessing: ImagePreprocessing | None = None
        self.warnings: list[str] = []

    def add(self, name: str, source: object) -> None:
        if name and name not in self._slots:
            raise ConversionError(f"--sample names {name}, but the model's inputs are {', '.join(self._slots)}.")
        slots = [self._slots[name]] if name else list(self._slots.values())
        if not isinstance(source, str | os.PathLike):
            self._add_arrays(only(slots, "the sample"), as_arrays(source, "The sample"), "The sample", "sample")
            return
        root = Path(source).expanduser()
        for path in _files(root, self.warnings):
            title, suffix = path.name if path == root else path.relative_to(root).as_posix(), path.suffix.lower()
            if suffix in IMAGES:
                self._add_image(_image_slot(slots), path, title)
                continue
            if suffix in ARRAYS or suffix == ".json":
                found = (read_json if suffix == ".json" else read_numpy)(path, slots)
            else:
                found = {name: [array] for name, array in read_table(path, slots, self.warnings).items()}
            for each, arrays in found.items():
                self._add_arrays(self._slots[each], arrays, str(path), title)

    def feeds(self) -> list[tuple[str, Feed]]:
        if not self._options.given:
            return []
        counts = {name: len(self._items.get(name, ())) for name in self._slots}
        if len(set(counts.values())) > 1 or 0 in counts.values():
            found = ", ".join(f"{count:,} for {name}" for name, count in counts.items())
            raise ConversionError(f"The samples number {found}. Give each input the same number, with --sample.")
        columns = [self._items[name] for name in self._slots]
        count, size = len(columns[0]), sum(column[0][1]().size for column in columns)
        kept = min(count, MAX_SAMPLES, max(MAX_INPUT_VALUES // size, 1))
        feeds: list[tuple[str, Feed]] = [
            (columns[0][index][0], {name: self._items[name][index][1]() for name in self._slots})
            for index in (step * count // kept for step in range(kept))
        ]
        self.warnings += [f"Of {count:,} samples, {kept} were taken, evenly spaced."] if kept < count else []
        return feeds

    def _add_arrays(self, slot: Slot, arrays: list[Array], where: str, title: str) -> None:
        samples = [sample for array in arrays for sample in slot.split(array, where, len(self._slots) == 1)]
        for number, sample in enumerate(samples, 1):
            self._add(slot, f"{title} #{number}" if samples[1:] else title, where, sample.view)

    def _add_image(self, slot: Slot, path: Path, title: str) -> None:
        preprocessing = (
            self.preprocessing
            if self.preprocessing and self.preprocessing.input == slot.name
            else preprocessing_for(slot, self._options)
        )
        self.preprocessing = self.preprocessing or preprocessing

        def read() -> Array:
            item = read_image(path, preprocessing, slot.shape, whole=np.dtype(slot.dtype).kind in "iu")
            return np.repeat(item[None], slot.shape[0] or 1, axis=0)

        self._add(slot, title, str(path), read)

    def _add(self, slot: Slot, title: str, where: str, read: Callable[[], Array]) -> None:
        def fitted() -> Array:
            check_sample_size(slot.name, (array := read()).shape)
            return slot.cast(np.asarray(array), where)

        self._items.setdefault(slot.name, []).append((usable_name(title), fitted))


def _image_slot(slots: Sequence[Slot]) -> Slot:
    return only([slot for slot in slots if takes_images(slot)] or slots, "the image")


def _files(path: Path, warnings: list[str]) -> list[Path]:
    try:
        if not path.exists():
            raise ConversionError(f"The sample {path} does not exist. Check the path.")
        if not path.is_dir():
            if path.suffix.lower() not in {*SUFFIXES, ".txt"}:
                raise ConversionError(f"{path} is not a kind of sample that tensorlap reads. {ACCEPTED}")
            return [path]
        every = list(_walk(path))
    except OSError as error:
        raise ConversionError(f"{path} cannot be read: {summary_of(error)}. Check its permissions.") from error
    files = [file for file in every if file.suffix.lower() in SUFFIXES]
    if unread := [file.name for file in every if file.suffix.lower() not in {*SUFFIXES, ".txt", ".md", ".db", ".ini"}]:
        warnings.append(f"In {path}, these were left out, as kinds that tensorlap does not read: {first_few(unread)}.")
    # Beside photos, a table is their index or their labels.
    files = [file for file in files if file.suffix.lower() in IMAGES] or files
    if not files:
        raise ConversionError(f"The folder {path} holds no samples. {ACCEPTED}")
    return files


def _walk(folder: Path) -> Iterator[Path]:
    for entry in sorted(folder.iterdir()):
        if entry.name.startswith((".", "__MACOSX")):
            continue
        if entry.is_dir() and not entry.is_symlink():
            yield from _walk(entry)
        elif entry.is_file():
            yield entry
