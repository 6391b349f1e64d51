// A decoder that is led along tokens which were chosen beforehand, so that no near tie can change its course.
import type { HuggingFaceTokenizer } from "../../runtime/text/hugging-face/index";
import type { Decoding } from "../task";
import type { Following } from "../tasks/steps";
import type { Decoder } from "./decoder";
import { TextStream } from "./text-stream";

export function followingOn(
  prompt: number[],
  decoder: Decoder,
  decoding: Decoding,
  tokenizer: HuggingFaceTokenizer,
): Following {
  const rules = { marks: new Int32Array(decoding.vocabulary), penalty: 1 };
  return {
    prompt,
    scoresAfter: (tokens) => decoder.scores([...prompt, ...tokens], rules),
    bestAfter: (tokens) => decoder.best([...prompt, ...tokens], rules),
    textOf(tokens) {
      const stream = new TextStream(tokenizer, [], decoding.tidies_spaces);
      return tokens.map((token, place) => stream.add([token], place === tokens.length - 1)).join("");
    },
  };
}
