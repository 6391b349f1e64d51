// A bar for each label: the model's own, or for zero-shot classification the visitor's.
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { LabelScores, Scored } from "../../../loader/types";
import { Radios } from "../../ui/radios";
import { useReply, type ViewProps } from "../asking";
import { AS_YOU_TYPE, Bars, Classes, ReplyView } from "../reply";
import { Passages } from "./ranking";
import { SideBySide, TextBox } from "./text-box";

type Mode = "one" | "pair" | "passages";

export function TextClasses({ model, description }: ViewProps): VNode {
  const { task, text: texts, outputs } = description;
  const takesPairs = texts.some(({ kind }) => kind === "hugging_face");
  // A lone score for a pair is nearly always how well a passage answers a query.
  const ranks =
    takesPairs &&
    outputs.some(({ name, shape }) => task && "output" in task && task.output === name && shape?.[1] === 1);
  const [mode, setMode] = useState<Mode>(ranks ? "passages" : "one");
  const [text, setText] = useState("");
  const [second, setSecond] = useState("");
  const input = mode === "pair" ? { text, text_pair: second } : text;
  const isFilled = text.trim() && (mode === "one" || (mode === "pair" && second.trim()));
  const reply = useReply(model, isFilled ? (own) => own.answer(input) as Promise<Scored[]> : null, [
    mode,
    text,
    second,
  ]);
  const modes: [Mode, string][] = [
    ["one", "One text"],
    ranks ? ["passages", "Rank passages"] : ["pair", "A pair of texts"],
  ];
  return (
    <>
      {takesPairs && <Radios legend="What to give it" isCompact choices={modes} chosen={mode} onChoose={setMode} />}
      {mode === "passages" ? (
        <Passages model={model} description={description} />
      ) : (
        <SideBySide
          answer={
            <ReplyView reply={reply} waiting={AS_YOU_TYPE}>
              {(scored) => <Classes scored={scored} />}
            </ReplyView>
          }
        >
          <TextBox title="Your text" rows={mode === "pair" ? 3 : 5} text={text} onText={setText} />
          {mode === "pair" && <TextBox title="The second text" rows={3} text={second} onText={setSecond} />}
        </SideBySide>
      )}
    </>
  );
}

export function OwnLabels({ model }: ViewProps): VNode {
  const [text, setText] = useState("The ferry was two hours late, and nobody has answered my request for a refund.");
  const [names, setNames] = useState("travel, complaint, cooking, sport");
  const [multiLabel, setMultiLabel] = useState(false);
  const labels = [...new Set(names.split(/[,\n]/).map((name) => name.trim()))].filter(Boolean);
  const reply = useReply(
    model,
    text.trim() && labels.length ? (own) => own.answer(text, { labels, multiLabel }) as Promise<LabelScores> : null,
    [text, names, multiLabel],
  );
  return (
    <SideBySide
      answer={
        <ReplyView reply={reply} waiting={AS_YOU_TYPE}>
          {(found) => <Bars scored={found.labels.map((label, at) => ({ label, score: found.scores[at] ?? 0 }))} />}
        </ReplyView>
      }
    >
      <TextBox title="Your text" rows={4} text={text} onText={setText} />
      <TextBox title="Labels" hint="with commas between" rows={2} text={names} onText={setNames} />
      <label class="inline quiet">
        <input type="checkbox" checked={multiLabel} onChange={() => setMultiLabel(!multiLabel)} />
        Several labels may be true
      </label>
    </SideBySide>
  );
}
