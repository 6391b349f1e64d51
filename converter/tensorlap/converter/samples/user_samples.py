"""The user's own samples, labels and preprocessing of images."""

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from tensorlap.bundle.images import ImagePreprocessing
from tensorlap.bundle.manifest import TextPreprocessing
from tensorlap.bundle.names import PICTURE_TASKS, usable_name
from tensorlap.common.errors import ConversionError, first_few, summary_of
from tensorlap.common.text_files import read_text
from tensorlap.converter.arrays import MAX_INPUT_VALUES, Array, Feed, Tokenizer, check_sample_size
from tensorlap.converter.options import SampleOptions
from tensorlap.converter.pictures.preparing import prepared
from tensorlap.converter.pictures.ranges import scaling
from tensorlap.converter.samples.array_files import as_arrays, only, read_json, read_numpy
from tensorlap.converter.samples.columns import Columns, with_chosen_columns
from tensorlap.converter.samples.data_set import DataSet, Item
from tensorlap.converter.samples.images import (
    as_feed,
    preprocessing_for,
    range_warnings,
    read_image,
    shows_its_range,
    takes_images,
)
from tensorlap.converter.samples.labels import read_labels
from tensorlap.converter.samples.readings import reading_of, reading_of_files
from tensorlap.converter.samples.slot import Slot
from tensorlap.converter.samples.tables import TRUTH, read_table
from tensorlap.converter.sources.shared.data_frames import is_data_frame, values_of

MAX_SAMPLES = 100
IMAGES = {".jpg", ".jpeg", ".jfif", ".png", ".webp", ".gif", ".bmp", ".tif", ".tiff", ".avif"}
ARRAYS = {".npy", ".npz"}
SOUND = ".wav"
SUFFIXES = {*IMAGES, *ARRAYS, SOUND, ".csv", ".tsv", ".json"}
TRUTH_SLOT = Slot(TRUTH, object, ())
ACCEPTED = "Give a .npy, .npz, .json, .csv or .wav file, an image, or a folder of them."


@dataclass(frozen=True)
class UserSamples:
    feeds: Sequence[tuple[str | None, Feed]] = ()  # a selection, each with where it came from unless it is ours
    labels: list[str] | None = None
    image: ImagePreprocessing | None = None
    cautions: list[str] = field(default_factory=list)  # about how they were read
    readings: list[str] = field(default_factory=list)  # as in "3 rows of age: 31, 45, 27"
    data_set: DataSet = field(default_factory=DataSet)
    columns: dict[str, list[str]] = field(default_factory=dict)  # their titles, by input
    texts: Sequence[dict[str, str]] = ()  # for each feed, what it was tokenised from
    tokenizers: Sequence[Tokenizer] = ()
    label_doubts: Sequence[str] = ()
    sampling_rate: int | None = None  # if the model takes a sound

    @property
    def text(self) -> list[TextPreprocessing]:
        return [TextPreprocessing(kind=each.kind, input=each.input, ports=each.ports) for each in self.tokenizers]

    @property
    def warnings(self) -> list[str]:
        """With a truth, those that the selection leaves out are scored all the same."""
        count, kept = len(self.data_set), sum(name is not None for name, _ in self.feeds)
        is_partial = kept < count and not self.data_set.truths
        return [*self.cautions, *([f"Of {count:,} samples, {kept} were taken, evenly spaced."] if is_partial else ())]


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
    reader = _Reader(options, with_chosen_columns(slots, options.columns_by_input))
    for name, source in options.given:
        reader.add(name, source)
    data_set, image, warnings = reader.data_set(), reader.preprocessing, reader.warnings
    feeds = _selection(data_set)
    is_asked_for = options.image_range or options.image_resize or options.image_channels or options.image
    if image is None and (is_asked_for or options.task in PICTURE_TASKS):
        image = preprocessing_for(_image_slot(slots, options), options)
    elif image is None and len(shown := list(filter(shows_its_range, slots))) == 1:
        image = preprocessing_for(shown[0], options)
    warnings += [each for slot in slots for each in range_warnings(slot, image, [x[slot.name] for _, x in feeds])]
    doubts: list[str] = []
    labels = None if options.labels is None else read_labels(options.labels, doubts)
    return UserSamples(
        feeds,
        labels,
        image,
        warnings,
        reader.readings,
        data_set,
        reader.columns.titles,
        label_doubts=doubts,
        sampling_rate=options.sampling_rate,
    )


def _selection(data_set: DataSet) -> list[tuple[str, Feed]]:
    if not (count := len(data_set)):
        return []
    size = sum(x.size for x in data_set.feed(0).values())
    kept = min(count, MAX_SAMPLES, max(MAX_INPUT_VALUES // size, 1))
    return [(data_set.title(index), data_set.feed(index)) for index in (step * count // kept for step in range(kept))]


class _Reader:
    def __init__(self, options: SampleOptions, slots: Sequence[Slot]) -> None:
        self._options, self._slots = options, {slot.name: slot for slot in slots}
        self._items: dict[str, list[Item]] = {}
        self._truths: dict[str, dict[int, Array]] = {}  # by input, and by the sample's place
        is_name = isinstance(options.truth, str) and not options.truth.lower().endswith(".npy")
        self._truth_name = str(options.truth) if is_name else None
        self.preprocessing: ImagePreprocessing | None = None
        self.warnings: list[str] = []
        self.readings: list[str] = []
        self.columns = Columns(slots, self.warnings)

    def add(self, name: str, source: object) -> None:
        if name and name not in self._slots:
            raise ConversionError(f"--sample names {name}, but the model's inputs are {', '.join(self._slots)}.")
        slots = [self._slots[name]] if name else list(self._slots.values())
        if is_data_frame(source) and self._add_data_frame(slots, source):
            return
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
            counts = {name: len(self._items.get(name, ())) for name in self._slots}
            if path.suffix.lower() == ".txt" and any(slot.is_text for slot in slots) and self._truth_name is None:
                slot = only([slot for slot in slots if slot.is_text], str(path))
                self._add(slot, title, str(path), partial(_whole_text, path, slot))
            else:
                self._add_file(slots, path, title)
            for key, count in counts.items() if "/" in title and self._truth_name is None else ():
                for index in range(count, len(self._items.get(key, ()))):
                    self._truths.setdefault(key, {}).setdefault(index, np.array(title.partition("/")[0]))
        self.readings.append(reading_of_files(root, list(titles.values())))

    def data_set(self) -> DataSet:
        if not self._options.given:
            if self._options.truth is not None:
                raise ConversionError("--truth is for samples, and there are none. Give them with --sample.")
            return DataSet()
        counts = {name: len(self._items.get(name, ())) for name in self._slots}
        if len(set(counts.values())) > 1 or 0 in counts.values():
            found = ", ".join(f"{count:,} for {name}" for name, count in counts.items())
            raise ConversionError(f"The samples number {found}. Give each input the same number, with --sample.")
        [count] = set(counts.values())
        return DataSet({name: self._items[name] for name in self._slots}, self._all_truths(count))

    def _all_truths(self, count: int) -> Sequence[Array]:
        truth = self._options.truth
        if truth is not None and self._truth_name is None:
            is_file = isinstance(truth, str | os.PathLike)
            arrays = (
                read_numpy(Path(str(truth)).expanduser(), [TRUTH_SLOT], True)[0][TRUTH]
                if is_file
                else as_arrays(truth, "The truth")
            )
            given = arrays if arrays[1:] else list(np.atleast_1d(arrays[0]))
            if (truths := _by_sample(given, count)) is None:
                raise ConversionError(f"There are {len(given):,} truths for {count:,} samples. Give one for each.")
            return truths
        for known in self._truths.values():
            if len(known) == count:
                return [known[index] for index in range(count)]
        if truth is not None:
            raise ConversionError(f"Not every sample has a column or array {truth}. Add it, or leave out --truth.")
        return ()

    def _add_data_frame(self, slots: Sequence[Slot], given: Any) -> bool:
        """False unless it has a column for each of the inputs' titles."""
        frame, titles = given.rename(columns=str), {slot.name: slot.columns or [slot.name] for slot in slots}
        if any(title not in frame for own in titles.values() for title in own):
            return False
        truths = list(np.asarray(frame[self._truth_name].tolist())) if self._truth_name in frame else None
        for slot in slots:
            rows = values_of(frame, titles[slot.name], slot.is_text)
            self._add_arrays(slot, [slot.from_table(rows)], "The DataFrame", "row", truths)
        self.readings.append(f"{len(frame):,} rows of {first_few([x for own in titles.values() for x in own])}")
        return True

    def _add_file(self, slots: Sequence[Slot], path: Path, title: str) -> list[str]:
        """Returns what was read."""
        suffix, name = path.suffix.lower(), self._truth_name
        if suffix in IMAGES:
            self._add_image(_image_slot(slots, self._options), path, title)
            return [reading_of_files(path.parent, [title])]
        if suffix == SOUND:
            self._add_sound(only(slots, str(path)), path, title)
            return [reading_of_files(path.parent, [title])]
        if suffix in ARRAYS or suffix == ".json":
            is_alone = len(self._slots) == 1
            found, truths = (
                read_json(path, slots, name) if suffix == ".json" else read_numpy(path, slots, is_alone, name)
            )
            return [self._add_arrays(self._slots[key], x, str(path), title, truths) for key, x in found.items()]
        tables = read_table(path, slots, self.warnings, name)
        truths = list(tables[TRUTH][1]) if TRUTH in tables else None
        for key, table in tables.items():
            if slot := self._slots.get(key):
                _, rows = tables[key] = self.columns.in_order(slot, table, path)
                self._add_arrays(slot, [slot.from_table(rows)], str(path), title, truths)
        return [reading_of(rows, "row", first_few(titles) or key) for key, (titles, rows) in tables.items()]

    def _add_arrays(
        self, slot: Slot, arrays: list[Array], where: str, title: str, truths: list[Array] | None = None
    ) -> str:
        """Returns what was read."""
        samples = [sample for array in arrays for sample in slot.split(array, where, len(self._slots) == 1)]
        if truths is not None and (shared := _by_sample(truths, len(samples))) is not None:
            self._truths.setdefault(slot.name, {}).update(enumerate(shared, len(self._items.get(slot.name, ()))))
        elif truths is not None:
            self.warnings.append(f"{where} has {len(truths):,} truths for {len(samples):,} samples, so none was used.")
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

        def read(into: Slot) -> Array:
            return as_feed(prepared(read_image(path, preprocessing), preprocessing), [into])[into.name]

        for each in [slot, *([self._slots[preprocessing.mask]] if preprocessing.mask else [])]:
            self._add(each, title, str(path), partial(read, each))

    def _add_sound(self, slot: Slot, path: Path, title: str) -> None:
        from tensorlap.converter.samples.sounds import read_sound  # SciPy's filters are slow to import

        if (rate := self._options.sampling_rate) is None:
            raise ConversionError(f"The model does not say how it takes a sound such as {path}. Give it as .npy.")
        self._add(slot, title, str(path), partial(read_sound, path, rate))

    def _add(self, slot: Slot, title: str, where: str, read: Callable[[], Array]) -> None:
        def fitted() -> Array:
            check_sample_size(slot.name, (array := read()).shape)
            return slot.cast(np.asarray(array), where)

        self._items.setdefault(slot.name, []).append((usable_name(title), fitted))


def _by_sample(truths: list[Array], count: int) -> list[Array] | None:
    """A sample of a fixed batch has several."""
    each = len(truths) // count
    if not each or len(truths) % count:
        return None
    return [np.asarray(truths[index * each : (index + 1) * each]) for index in range(count)]


def _whole_text(path: Path, slot: Slot) -> Array:
    return np.full([size or 1 for size in slot.shape], read_text(path, "strict"), object)


def _image_slot(slots: Sequence[Slot], options: SampleOptions) -> Slot:
    own = [slot for slot in slots if options.image and slot.name == options.image.input]
    return only(own or [slot for slot in slots if takes_images(slot)] or slots, "the image")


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
    # Beside photos or recordings, a table is their index or their labels.
    files = [file for file in files if file.suffix.lower() in {*IMAGES, SOUND}] or files
    files = files or [file for file in every if file.suffix.lower() == ".txt" and file.parent != path]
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
