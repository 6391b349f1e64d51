// Lets a visitor try a model, in the way that suits its task. A shipped page and a model's own page both show this.
import type { FunctionComponent, VNode } from "preact";
import type { Description } from "../../loader/description";
import { lazy } from "../ui/lazy";
import { taskOf, type ViewProps } from "./asking";
import "./trying.css";

type Props = ViewProps & { isPaused?: boolean };

const Photos = lazy<Props>(async () => (await import("./photos")).Photos);
const Fields = lazy<Props>(async () => (await import("./fields")).Fields);
const Sounds = lazy<Props>(async () => (await import("./sounds")).Sounds);
const Chat = lazy<Props>(async () => (await import("./writing/chat")).Chat);
const Completion = lazy<Props>(async () => (await import("./writing/completion")).Completion);
const FOR_TEXT: Record<string, FunctionComponent<Props>> = {
  "text-classification": lazy(async () => (await import("./texts/classes")).TextClasses),
  "zero-shot-classification": lazy(async () => (await import("./texts/classes")).OwnLabels),
  "feature-extraction": lazy(async () => (await import("./texts/ranking")).Sentences),
  "token-classification": lazy(async () => (await import("./texts/spans")).Entities),
  "question-answering": lazy(async () => (await import("./texts/spans")).Questions),
  "fill-mask": lazy(async () => (await import("./texts/spans")).Masks),
};

export function TryOut(props: Props): VNode {
  const View = viewFor(props.description);
  return (
    <div class="trying stack">
      <View {...props} />
    </div>
  );
}

function viewFor(description: Description): FunctionComponent<Props> {
  const { image, inputs, text, state } = description;
  const task = taskOf(description);
  if (task && "sampling_rate" in task) return Sounds;
  if (task && "chats" in task) return task.chats ? Chat : Completion;
  const made = [...state, image?.mask, ...text.flatMap(({ ports }) => ports)];
  const others = inputs.filter(({ name }) => !made.includes(name));
  if (image && others.length === 1 && !text.length) return Photos;
  const takesOneText = text.length + others.length === 1 && others.every(({ dtype }) => dtype === "string");
  return (takesOneText && !state.length && FOR_TEXT[task?.name ?? ""]) || Fields;
}
