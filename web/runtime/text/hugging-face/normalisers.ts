// The normalisers of tokenizer.json, as Python's library has them. JavaScript's keeps no offsets, lowers a whole string
// at once, so that a final Σ differs, and takes NFKC for SentencePiece's table.
import { ReplaceNormalizer } from "@huggingface/tokenizers";
import { type Aligned, prefixed, replaced } from "./aligned.js";
import { characterMap } from "./character-map.js";

type Step = (text: Aligned) => Aligned;

export type Normaliser =
  | { type: "Sequence"; normalizers: Normaliser[] }
  | { type: "NFC" | "NFD" | "NFKC" | "NFKD" | "Lowercase" | "StripAccents" }
  | { type: "Strip"; strip_left: boolean; strip_right: boolean }
  | { type: "Prepend"; prepend: string }
  | { type: "Replace"; pattern: { String: string } | { Regex: string }; content: string }
  | { type: "Precompiled"; precompiled_charsmap: string | null }
  | {
      type: "BertNormalizer";
      clean_text: boolean;
      handle_chinese_chars: boolean;
      strip_accents: boolean | null;
      lowercase: boolean;
    };

const CONTROL = /(?![\t\n\r])[\p{Cc}\p{Cf}\p{Co}\p{Cs}\ufffd]/gu;
const CHINESE =
  /[\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\u{20000}-\u{2a6df}\u{2a700}-\u{2b81f}\u{2b920}-\u{2ceaf}\u{2f800}-\u{2fa1f}]/gu;
/** A character with all that can combine with it: marks, the parts of a Korean syllable, and half-width voicing. */
const CLUSTER = /.(?:\p{M}|[\u1160-\u11ff\u3131-\u318e\uff9e-\uffdc])*/gsu;

const inTurn =
  (steps: (Step | false)[]): Step =>
  (text) =>
    steps.reduce((result: Aligned, step) => (step ? step(result) : result), text);
const replacing =
  (pattern: RegExp, change: (match: string) => string): Step =>
  (text) =>
    replaced(text, pattern, change);
const removing = (pattern: RegExp): Step => replacing(pattern, () => "");
const inForm =
  (form: string): Step =>
  (given) =>
    given.text.normalize(form) === given.text ? given : replaced(given, CLUSTER, (each) => each.normalize(form));
const lowering = replacing(/\p{Changes_When_Lowercased}/gu, (character) => character.toLowerCase());

export function normaliser(config: Normaliser | null): Step {
  switch (config?.type) {
    case undefined:
      return (text) => text;
    case "Sequence":
      return inTurn(config.normalizers.map(normaliser));
    case "NFC":
    case "NFD":
    case "NFKC":
    case "NFKD":
      return inForm(config.type);
    case "Lowercase":
      return lowering;
    case "StripAccents":
      return removing(/\p{M}/gu);
    case "Strip":
      return inTurn([
        config.strip_left && removing(/^\p{White_Space}+/gu),
        config.strip_right && removing(/(?<!\p{White_Space})\p{White_Space}+$/gu),
      ]);
    case "Prepend":
      return (text) => prefixed(config.prepend, text);
    case "Replace": {
      const pattern = new ReplaceNormalizer(config).pattern as RegExp;
      return (text) => replaced(text, pattern, () => config.content, true);
    }
    case "Precompiled":
      return config.precompiled_charsmap ? mapping(characterMap(config.precompiled_charsmap)) : (text) => text;
    case "BertNormalizer":
      return inTurn([
        config.clean_text && inTurn([removing(CONTROL), replacing(/(?! )\p{White_Space}/gu, () => " ")]),
        config.handle_chinese_chars && replacing(CHINESE, (character) => ` ${character} `),
        (config.strip_accents ?? config.lowercase) && inTurn([inForm("NFD"), removing(/\p{Mn}/gu)]),
        config.lowercase && lowering,
      ]);
  }
}

/** A grapheme is replaced as a whole if the table has it, and otherwise character by character. */
function mapping(lookUp: (grapheme: string) => string | undefined): Step {
  const segmenter = new Intl.Segmenter();
  return (given) => {
    const graphemes = segmenter.segment(given.text);
    let isReplacedUpTo = 0;
    let place = 0;
    return replaced(given, /./gsu, (character) => {
      const start = place;
      place += character.length;
      if (start < isReplacedUpTo) return "";
      // Plain letters side by side are graphemes of their own, and finding a grapheme is slow.
      const isPlain = /^[ -~]{2}/.test(given.text.slice(start, start + 2));
      const grapheme = isPlain ? undefined : graphemes.containing(start);
      const whole = grapheme?.index === start ? lookUp(grapheme.segment) : undefined;
      if (grapheme && whole !== undefined) isReplacedUpTo = start + grapheme.segment.length;
      return whole ?? lookUp(character) ?? character;
    });
  };
}
