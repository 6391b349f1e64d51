// Whisper's timestamps. They are tokens too, and come in pairs between the pieces of text:
//
//   <0.00> The ferry leaves at dawn. <2.40> <2.40> The market opens later. <5.10> <6.00>
//
// A lone one at the end says that nothing more is spoken in this window. A pair there says that the next piece runs on past
// the window, which then starts again from that piece.
import type { WhisperLayout } from "../task";
import { MARKS } from "./decoder";

/** Bans what would break that order. `written` are the tokens after the prompt. */
export function markTimestamps(
  marks: Int32Array,
  written: readonly number[],
  layout: WhisperLayout,
  endToken: number,
): void {
  const first = layout.no_timestamps + 1;
  const ban = (start: number, end?: number): unknown => marks.fill(MARKS.banned, start, end);
  ban(layout.no_timestamps, first);
  if (!written.length) {
    ban(0, first);
    ban(first + (layout.latest_first_timestamp ?? Infinity) + 1);
    return;
  }
  const endsInTimestamp = (written.at(-1) as number) >= first;
  const isClosing = endsInTimestamp && (written.at(-2) ?? first) < first;
  if (isClosing) ban(0, endToken);
  else if (endsInTimestamp) ban(first);
  const latest = written.findLast((token) => token >= first) ?? first;
  ban(first, isClosing ? latest : latest + 1);
}

export interface Segment {
  /** In frames, from the window's start. */
  start: number;
  end: number;
  tokens: number[];
}

/** The finished pieces of a window that holds so many `frames` of sound, and how far on the next window starts. */
export function segmentsOf(
  written: number[],
  frames: number,
  layout: WhisperLayout,
): { segments: Segment[]; advance: number } {
  const isTimestamp = (token = 0): boolean => token > layout.no_timestamps;
  const frameOf = (token = 0): number => (token - layout.no_timestamps - 1) * layout.frames_per_timestamp;
  const ends = written.flatMap((token, place) =>
    isTimestamp(token) && isTimestamp(written[place + 1]) ? place + 1 : [],
  );
  if (!ends.length) {
    const end = Math.max(frameOf(written.findLast((token) => isTimestamp(token))), 0) || frames;
    return { segments: [{ start: 0, end, tokens: written }], advance: frames };
  }
  const isFinished = isTimestamp(written.at(-1)) && !isTimestamp(written.at(-2));
  if (isFinished) ends.push(written.length);
  const segments = ends.map((end, place): Segment => {
    const tokens = written.slice(ends[place - 1] ?? 0, end);
    return { start: frameOf(tokens[0]), end: frameOf(tokens.at(-1)), tokens };
  });
  return { segments, advance: (isFinished ? 0 : segments.at(-1)?.end) || frames };
}
