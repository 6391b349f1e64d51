// The answers that are places in a text: its entities, the answer to a question, and the words for a mask.
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { Model } from "../../../loader/index";
import type { Entity, Span, Suggestion } from "../../../loader/types";
import { useReply, type ViewProps } from "../asking";
import { colourOf } from "../colours";
import { AS_YOU_TYPE, Bars, formatChance, ReplyView } from "../reply";
import { Marked, SideBySide, TextBox } from "./text-box";

const STORY =
  "Marie Curie was born in Warsaw, and moved to Paris in 1891 to study. She founded the Radium Institute there, and " +
  "was the first person to win a Nobel Prize twice.";

/** With the text that it is about, since that may have changed by the time that it is shown. */
type About<Found> = { text: string; found: Found };

/** A model may start a new entity in the middle of a word, and that reads better as one mark. */
function inWholeWords(entities: Entity[]): Entity[] {
  const joined: Entity[] = [];
  for (const entity of entities) {
    const last = joined.at(-1);
    const goesOn = last?.entity_group === entity.entity_group && entity.word.startsWith("##");
    if (last && goesOn && last.end === entity.start) last.end = entity.end;
    else joined.push({ ...entity });
  }
  return joined;
}

export function Entities({ model }: ViewProps): VNode {
  const [text, setText] = useState(STORY);
  const find = async (own: Model): Promise<About<Entity[]>> => ({ text, found: (await own.answer(text)) as Entity[] });
  const reply = useReply(model, text.trim() ? find : null, [text]);
  const shown = ({ text, found }: About<Entity[]>): VNode => (
    <Marked
      text={text}
      stretches={inWholeWords(found).map(({ entity_group: tag, score, start, end }) => ({
        ...{ start, end, tag },
        colour: colourOf(tag),
        title: formatChance(score),
      }))}
    />
  );
  return (
    <SideBySide
      answer={
        <ReplyView reply={reply} waiting={AS_YOU_TYPE}>
          {shown}
        </ReplyView>
      }
    >
      <TextBox title="Your text" rows={7} text={text} onText={setText} />
    </SideBySide>
  );
}

export function Questions({ model }: ViewProps): VNode {
  const [question, setQuestion] = useState("Where was she born?");
  const [context, setContext] = useState(STORY);
  const find = async (own: Model): Promise<About<Span>> => ({
    text: context,
    found: (await own.answer({ question, context })) as Span,
  });
  const reply = useReply(model, question.trim() && context.trim() ? find : null, [question, context]);
  const shown = ({ text, found }: About<Span>): VNode => (
    <>
      <Bars scored={[{ label: found.answer, score: found.score }]} />
      <Marked text={text} stretches={[{ ...found, colour: "#ffd43b" }]} />
    </>
  );
  return (
    <SideBySide
      answer={
        <ReplyView reply={reply} waiting={AS_YOU_TYPE}>
          {shown}
        </ReplyView>
      }
    >
      <TextBox title="Your question" rows={2} text={question} onText={setQuestion} />
      <TextBox title="The passage" rows={7} text={context} onText={setContext} />
    </SideBySide>
  );
}

export function Masks({ model, description: { task } }: ViewProps): VNode {
  const mask = task?.name === "fill-mask" ? task.mask_token : "";
  const [text, setText] = useState(`The ferry leaves the ${mask} at dawn.`);
  const fill = async (own: Model): Promise<Suggestion[][]> => {
    const found = (await own.answer(text)) as Suggestion[] | Suggestion[][];
    return (Array.isArray(found[0]) ? found : [found]) as Suggestion[][];
  };
  const reply = useReply(model, text.includes(mask) ? fill : null, [text]);
  const shown = (lists: Suggestion[][]): VNode[] =>
    lists.map((list, place) => (
      <div key={place} class="answer">
        {lists.length > 1 && <h3>Mask {place + 1}</h3>}
        <Bars scored={list.map(({ token_str, score }) => ({ label: token_str, score }))} />
      </div>
    ));
  return (
    <SideBySide
      answer={
        <ReplyView reply={reply} waiting={`Type ${mask} where a word is missing.`}>
          {shown}
        </ReplyView>
      }
    >
      <TextBox title="Your text" hint={`with ${mask} for the missing word`} rows={5} text={text} onText={setText} />
    </SideBySide>
  );
}
