"""The trade between one model's encodings: download, memory, speed and loss, and which of them to ship."""

from collections.abc import Sequence

from pydantic import Field

from tensorlap.common.record import Record
from tensorlap.common.terminal import format_ms
from tensorlap.server.analysis.results import Result
from tensorlap.server.analysis.summary import Summary
from tensorlap.server.records.models import Model

# An encoding keeps the answers if it meets the first of these that it has a figure for.
MOST_SCORE_LOST, LEAST_COSINE, LEAST_BOXES, MOST_RMS = 0.01, 0.995, 0.95, 0.1
MOST_SLOWDOWN = 1.25  # against the fastest; a smaller download does not make up for more


class EncodingRow(Record):
    bundle: str
    encoding: str
    download_bytes: int = Field(description="Compressed.")
    mobile_ms: float
    loss: str
    keeps_answers: bool
    is_wrong: bool = Field(description="Whether any backend gave wrong answers.")
    backend: str | None = Field(description="Its fastest, if it has been measured. The next three are from there.")
    memory_bytes: int | None
    first_ms: float | None
    steady_ms: float | None


class Trade(Record):
    rows: list[EncodingRow] = Field(description="The largest first.")
    device: str | None
    chosen: str | None = Field(description="The bundle to ship.")
    advice: str


def encodings_of(model: Model, versions: Sequence[Model]) -> list[Model]:
    """The model itself, and of its `versions` the first in each other encoding."""
    found = {encoding_of(model): model}
    for each in versions if model.manifest.original_id else ():
        if each.manifest.original_id == model.manifest.original_id:
            found.setdefault(encoding_of(each), each)
    return list(found.values())


def encoding_of(model: Model) -> str:
    price = model.manifest.quantisation
    limit = f", within {price.max_error:g}" if price and price.max_error else ""
    return f"{(price and price.encoding) or 'float32'}{limit}"


def trade_between(models: Sequence[Model], results: Sequence[Result]) -> Trade:
    """`results` are of one benchmark, so that its times took turns."""
    rows = [_row(model, [run for run in results if run.bundle == model.id]) for model in models]
    rows.sort(key=lambda row: -row.download_bytes)
    chosen, advice = _choice(rows)
    return Trade(rows=rows, device=results[0].device_name if results else None, chosen=chosen, advice=advice)


def _row(model: Model, runs: Sequence[Result]) -> EncodingRow:
    right = [(run, run.summary) for run in runs if run.summary and run.outcome.verdict == "ok"]
    run, summary = min(right, key=lambda each: _steady_ms(each[1]), default=(None, None))
    loss, keeps_answers = _loss_of(model)
    return EncodingRow(
        bundle=model.id,
        encoding=encoding_of(model),
        download_bytes=model.gzip_bytes,
        mobile_ms=model.mobile_ms,
        loss=loss,
        keeps_answers=keeps_answers,
        is_wrong=any(each.outcome.verdict == "wrong" for each in runs),
        backend=run and run.backend_name,
        memory_bytes=summary and (summary.wasm_bytes or summary.gpu_peak_bytes),
        first_ms=summary and summary.first.value,
        steady_ms=summary and _steady_ms(summary),
    )


def _steady_ms(summary: Summary) -> float:
    """For a model that writes, the time of one token."""
    return 1000 / rate if (rate := summary.pace.answer_rate) else summary.steady.value


def _loss_of(model: Model) -> tuple[str, bool]:
    """In words, and whether that keeps its answers."""
    price, score = model.manifest.quantisation, model.manifest.score
    if price is None or price.rms is None:
        return ("none", True) if price is None else ("not measured", False)
    words = "; ".join(filter(None, [f"{100 * price.rms:.2g}% of the output's length", price.kept]))
    if score and score.converted is not None:
        is_accuracy = score.metric == "accuracy"
        lost = score.original - score.converted if is_accuracy else score.converted / (score.original or 1e-30) - 1
        measure = "accuracy" if is_accuracy else "mean error"
        return f"{measure} {score.converted:.4g}, from {score.original:.4g}", lost <= MOST_SCORE_LOST
    if price.cosine is not None:
        return words, price.cosine >= LEAST_COSINE
    return words, price.rms <= MOST_RMS if price.boxes_matched is None else price.boxes_matched >= LEAST_BOXES


def _choice(rows: Sequence[EncodingRow]) -> tuple[str | None, str]:
    fit = [row for row in rows if row.keeps_answers and not row.is_wrong]
    if not fit:
        return (
            None,
            "None of these keeps the model's answers. Try more bits, or give real samples to fit the weights on.",
        )
    steady = {row.bundle: row.steady_ms for row in fit if row.steady_ms is not None}
    if not steady:
        return fit[
            -1
        ].bundle, f"{fit[-1].encoding} is the smallest that keeps the answers. Its speed is not measured yet."
    quick = [row for row in fit if row.bundle in steady and steady[row.bundle] <= MOST_SLOWDOWN * min(steady.values())]
    best = min(quick, key=lambda row: row.mobile_ms + (row.first_ms or 0))
    wait = format_ms(best.mobile_ms + (best.first_ms or 0))
    said = [f"Ship {best.encoding}. It keeps the answers, and on a mobile connection gives its first in about {wait}."]
    for row in rows[rows.index(best) + 1 :]:
        if row.is_wrong or not row.keeps_answers:
            said.append(f"{row.encoding} is smaller, but {'ran wrongly' if row.is_wrong else 'changes the answers'}.")
        elif row.steady_ms and row not in quick:
            said.append(
                f"{row.encoding} is smaller, but takes {row.steady_ms / steady[best.bundle]:.1f} times as long."
            )
    return best.bundle, " ".join(said)
