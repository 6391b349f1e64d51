// Lines of text in order: by their likeness to a sentence, or by how well they answer a query.
import type { VNode } from "preact";
import { useMemo, useState } from "preact/hooks";
import type { Model } from "../../../loader/index";
import type { Scored } from "../../../loader/types";
import { likeness, useReply, type ViewProps } from "../asking";
import { AS_YOU_TYPE, Bars, ReplyView } from "../reply";
import { SideBySide, TextBox } from "./text-box";

const MOST_LINES = 100;
const LINES = `Plums ripen in late August.
The first boat sails at six in the morning.
Tickets are sold at the harbour office.
The ferry leaves at dawn.`;

interface Props {
  model?: Model;
  titles: [query: string, lines: string];
  scoresOf(model: Model, query: string, lines: string[]): Promise<number[]>;
}

function Ranking({ model, titles, scoresOf }: Props): VNode {
  const [query, setQuery] = useState("When does the ferry leave?");
  const [text, setText] = useState(LINES);
  const lines = text.split("\n").filter((line) => line.trim());
  const rank = async (own: Model): Promise<Scored[]> => {
    if (lines.length > MOST_LINES) throw Error(`This page ranks up to ${MOST_LINES} lines. Leave some out.`);
    const scores = await scoresOf(own, query, lines);
    return lines.map((label, at) => ({ label, score: scores[at] ?? 0 })).sort((a, b) => b.score - a.score);
  };
  const reply = useReply(model, query.trim() && lines.length ? rank : null, [query, text]);
  return (
    <SideBySide
      answer={
        <ReplyView reply={reply} waiting={AS_YOU_TYPE}>
          {(scored) => <Bars scored={scored} areShares={false} />}
        </ReplyView>
      }
    >
      <TextBox title={titles[0]} rows={2} text={query} onText={setQuery} />
      <TextBox title={titles[1]} hint="one a line" rows={6} text={text} onText={setText} />
    </SideBySide>
  );
}

export function Sentences({ model }: ViewProps): VNode {
  // Only the line that is being typed needs a new vector.
  const vectors = useMemo(() => new Map<string, Float32Array>(), [model]);
  async function scoresOf(own: Model, query: string, lines: string[]): Promise<number[]> {
    const texts = new Set([query, ...lines]);
    for (const text of vectors.keys()) if (!texts.has(text)) vectors.delete(text);
    const truncated: string[] = [];
    for (const text of texts) {
      const onTruncated = (): void => void truncated.push(text);
      vectors.set(text, vectors.get(text) ?? ((await own.answer(text, { onTruncated })) as Float32Array));
    }
    const scores = lines.map((line) => likeness(vectors.get(query) as Float32Array, vectors.get(line) as Float32Array));
    for (const text of truncated) vectors.delete(text); // so that the next answer tells of it too
    return scores;
  }
  return <Ranking model={model} titles={["Your text", "Sentences to rank by likeness"]} scoresOf={scoresOf} />;
}

export function Passages({ model }: ViewProps): VNode {
  async function scoresOf(own: Model, query: string, lines: string[]): Promise<number[]> {
    const answers = (await own.answer(lines.map((line) => ({ text: query, text_pair: line })))) as Scored[][];
    return answers.map(([best]) => best?.score ?? 0);
  }
  return <Ranking model={model} titles={["Your query", "Passages to rank"]} scoresOf={scoresOf} />;
}
