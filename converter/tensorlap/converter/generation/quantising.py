"""Quantise a model that writes. Its loss is the divergence of each next token's distribution from the original's."""

from collections.abc import Callable, Sequence

from tensorlap.bundle.tasks import Task
from tensorlap.common.progress import Announce
from tensorlap.converter.arrays import Array, Case, Feed
from tensorlap.converter.differences import TOLERANCE
from tensorlap.converter.generation.entries import Entries
from tensorlap.converter.generation.passages import Passages
from tensorlap.converter.options import WriteOptions
from tensorlap.converter.quantise.integer_offers import IntegerOffers
from tensorlap.converter.quantise.plan import Quantised, Quantiser
from tensorlap.converter.quantise.rounding import Noise, noise_between
from tensorlap.converter.quantise.weights import weights_of
from tensorlap.converter.sources.writing import LOGITS, Passage
from tensorlap.converter.targets.tensorlap.integer_model import offers_for
from tensorlap.converter.verify.reference import Answers


def quantise_writer(
    entries: Entries,
    passages: Passages,
    users: Sequence[tuple[str | None, Passage]],
    task: Task,
    options: WriteOptions,
    announce: Announce,
    close_original: Callable[[], None],
) -> tuple[IntegerOffers, Quantised]:
    def calibration() -> Sequence[Feed]:
        announce("Writing text to fit the weights on")
        fitted = passages.fitted()
        close_original()  # which has nothing more to answer, and whose memory the fitting needs
        return list(map(entries.teacher_feed, fitted))

    # A spectrogram spans eight powers of ten, and any rounding would drown its quiet parts.
    exact = set(entries.cached["measure"].graph.nodes()) if "measure" in entries.cached else set()
    weights = [weight for weight in weights_of(entries.teacher) if weight.node not in exact]
    offers = offers_for(entries.teacher, weights, calibration, announce, runs_for_each_token=True)
    announce("Writing text to judge the loss on")
    judged = users or [(None, passage) for passage in passages.judged()]
    cases = [Case(entries.teacher_feed(each), {LOGITS: passages.writer.logits(each)}, name) for name, each in judged]
    return offers, Quantiser(offers, Answers(cases, [], TOLERANCE), task, options, announce, None).quantised(None)


def noise_in(rows: Callable[[], Array], found: Array, quantised: Quantised, scale: float) -> Noise:
    """`rows` gives logits, and has given those that were `found` with the weights as they are stored.

    A browser is judged on each row alone, and some rows are far more easily moved than others.
    """
    with quantised.running_unrounded():
        plain = rows()
    return noise_between([{LOGITS: row} for row in found], [{LOGITS: row} for row in plain], {LOGITS: scale})
