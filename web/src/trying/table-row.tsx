// For a model that says what each of its columns may hold, as those of scikit-learn do.
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { Model } from "../../loader/index";
import type { ColumnRules } from "../../loader/task";
import { useReply, type ViewProps } from "./asking";
import { readNumber } from "./numbers";
import { type Plain, PlainView } from "./outputs";
import { AS_YOU_TYPE, ReplyView } from "./reply";
import { Row } from "./row";

function cellOf(text: string, title: string, { categories: [category] }: ColumnRules): string | number | null {
  if (!text.trim()) return null;
  if (category === undefined) return readNumber(text, title);
  return typeof category === "number" ? Number(text) : text;
}

export function TableRow({ model, cells }: Pick<ViewProps, "model"> & { cells: Record<string, ColumnRules> }): VNode {
  const [titles, rules] = [Object.keys(cells), Object.values(cells)];
  const [texts, setTexts] = useState(() =>
    rules.map((each) => String(each.categories[0] ?? (each.may_be_missing ? "" : 0))),
  );
  const isFilled = rules.every((each, place) => each.may_be_missing || texts[place]?.trim());
  const work = (own: Model): Promise<Plain> => {
    const row = titles.map((title, place) => [
      title,
      cellOf(texts[place] as string, title, rules[place] as ColumnRules),
    ]);
    return own.answer(Object.fromEntries(row)) as Promise<Plain>;
  };
  const reply = useReply(model, isFilled ? work : null, [texts]);
  return (
    <div class="live">
      <div class="stack">
        <Row name="columns" titles={titles} cells={texts} rules={rules} onChange={setTexts} />
      </div>
      <div class="result" aria-live="polite">
        <ReplyView reply={reply} waiting={AS_YOU_TYPE}>
          {(value) => <PlainView value={value} />}
        </ReplyView>
      </div>
    </div>
  );
}
