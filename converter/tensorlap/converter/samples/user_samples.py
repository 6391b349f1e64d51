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
from tensorlap.converter.samples.readings import reading_of, reading_of_files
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
    readings: list[str] = field(default_factory=list)  # as in "3 rows of age: 31, 45, 27"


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
    labels = None if options.labels is None else read_labels(options.labels)
    return UserSamples(feeds, labels, reader.preprocessing, reader.warnings, reader.readings)


class _Reader:
    def __init__(self, options: SampleOptions, slots: Sequence[Slot]) -> None:
        self._options, self._slots = options, {slot.name: slot for slot in slots}
        self._items: dict[str, list[Item]] = {}
        self.preprocessing: ImagePreprocessing | None = None
        self.warnings: list[str] = []
        self.readings: list[str] = []

    def add(self, name: str, source: object) -> None:
        if name and name not in self._slots:
            raise ConversionError(f"--sample names {name}, but the model's inputs are {', '.join(self._slots)}.")
        slots = [self._slots[name]] if name else list(self._slots.values())
        if not isinstance(source, str | os.PathLike):
            arrays = as_arrays(source, "The sample")
            self.readings.append(self._add_arrays(only(slots, "the sample"), arrays, "The sample", "sample"))
            return
        root = Path(source).expanduser()
        titles = {path: path.relative_to(root).as_posix() for path in _files(root, self.warnings)}
        if root in titles:
            self.readings += self._add_file(slots, root, root.name)
            return
        for path, title in titles.items():
            self._add_file(slots, path, title)
        self.readings.append(reading_of_files(root, list(titles.values())))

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

    def _add_file(self, slots: Sequence[Slot], path: Path, title: str) -> list[str]:
        """Returns what was read."""
        suffix = path.suffix.lower()
        if suffix in IMAGES:
            self._add_image(_image_slot(slots), path, title)
            return [reading_of_files(path.parent, [title])]
        if suffix in ARRAYS or suffix == ".json":
            found = read_json(path, slots) if suffix == ".json" else read_numpy(path, slots, len(self._slots) == 1)
            return [self._add_arrays(self._slots[name], arrays, str(path), title) for name, arrays in found.items()]
        tables = read_table(path, slots, self.warnings)
        for name, (_, rows) in tables.items():
            self._add_arrays(self._slots[name], [self._slots[name].from_table(rows)], str(path), title)
        return [reading_of(rows, "row", first_few(titles) or name) for name, (titles, rows) in tables.items()]

    def _add_arrays(self, slot: Slot, arrays: list[Array], where: str, title: str) -> str:
        """Returns what was read."""
        samples = [sample for array in arrays for sample in slot.split(array, where, len(self._slots) == 1)]
        for number, sample in enumerate(samples, 1):
            self._add(slot, f"{title} #{number}" if samples[1:] else title, where, sample.view)
        return reading_of(samples, "sample", slot.name)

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
        every = list(_walk(path, set(path.resolve().parents), warnings))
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


def _walk(folder: Path, seen: set[Path], warnings: list[str]) -> Iterator[Path]:
    """Through links too, but never into a folder twice, nor up into one that holds it."""
    seen.add(folder.resolve())
    for entry in sorted(folder.iterdir()):
        if entry.name.startswith((".", "__MACOSX")):
            continue
        if not entry.exists():
            warnings.append(f"{entry} is a link to nothing, and was left out.")
        elif entry.is_dir() and entry.resolve() not in seen:
            yield from _walk(entry, seen, warnings)
        elif entry.is_file():
            yield entry
