// The special tokens that go around a text, or a pair of texts, by tokenizer.json's post-processor.
import type { Token } from "./pieces.js";

type Special = [text: string, id: number];
type Item = { SpecialToken: { id: string; type_id: number } } | { Sequence: { id: "A" | "B"; type_id: number } };

export type PostProcessor =
  | { type: "Sequence"; processors: PostProcessor[] }
  | { type: "TemplateProcessing"; single: Item[]; pair: Item[]; special_tokens: Record<string, { ids: number[] }> }
  | { type: "BertProcessing"; cls: Special; sep: Special }
  | { type: "RobertaProcessing"; cls: Special; sep: Special; trim_offsets: boolean; add_prefix_space: boolean }
  | { type: "ByteLevel"; trim_offsets: boolean; add_prefix_space: boolean };

/** A special token's `id`, or else which of the two texts goes there. */
export type Slot = { type: number } & ({ id: number } | { sequence: 0 | 1 });

const flattened = (config: PostProcessor | null): PostProcessor[] =>
  config?.type === "Sequence" ? config.processors.flatMap(flattened) : config ? [config] : [];

export function templateOf(postProcessor: PostProcessor | null, isPair: boolean): Slot[] {
  const config = flattened(postProcessor).find(({ type }) => type !== "ByteLevel");
  if (config?.type === "TemplateProcessing") {
    return (isPair ? config.pair : config.single).flatMap((item): Slot[] => {
      if ("Sequence" in item) return [{ sequence: item.Sequence.id === "A" ? 0 : 1, type: item.Sequence.type_id }];
      const { id: name, type_id: type } = item.SpecialToken;
      return (config.special_tokens[name]?.ids ?? []).map((id) => ({ id, type }));
    });
  }
  const first: Slot = { sequence: 0, type: 0 };
  if (config?.type !== "BertProcessing" && config?.type !== "RobertaProcessing") {
    return isPair ? [first, { sequence: 1, type: 1 }] : [first];
  }
  const [start, end] = [config.cls, config.sep].map(([, id]) => ({ id, type: 0 })) as [Slot, Slot];
  if (!isPair) return [start, first, end];
  if (config.type === "RobertaProcessing") return [start, first, end, end, { sequence: 1, type: 0 }, end];
  return [start, first, end, { sequence: 1, type: 1 }, { ...end, type: 1 }];
}

/** A byte-level token holds the space before its word, which its range may be told to leave out. */
export function trimmed(postProcessor: PostProcessor | null, tokens: Token[]): Token[] {
  const config = flattened(postProcessor).find((each) => "trim_offsets" in each && each.trim_offsets);
  if (!config || !("trim_offsets" in config)) return tokens;
  return tokens.map((token, place) => {
    const [start, end] = token.range;
    const leading = /^[Ġ\p{White_Space}]*/u.exec(token.text)?.[0].length ?? 0;
    const trailing = /[Ġ\p{White_Space}]*$/u.exec(token.text)?.[0].length ?? 0;
    const isAdded = (place === 0 || start === 0) && config.add_prefix_space && leading === 1;
    const first = Math.min(start + (isAdded ? 0 : leading), end);
    return { ...token, range: [first, end >= trailing ? Math.max(end - trailing, first) : end] };
  });
}
