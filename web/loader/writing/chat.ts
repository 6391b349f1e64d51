/*! This file holds @huggingface/jinja, which is Hugging Face's, under the MIT License. */
// From a chat's messages to the text that the model was trained on, by its own template.
import { Template } from "@huggingface/jinja";
import { messageOf } from "../../runtime/errors";
import type { Message } from "../types";
import { refuse } from "../values";

export interface ChatSettings {
  template: string;
  /** Such as `bos_token`, which a template may name. */
  special_tokens: Record<string, string>;
}

const END_MARK = "TENSORLAP_END";

export function chatWriter({ template, special_tokens }: ChatSettings): (messages: Message[]) => string {
  const parsed = new Template(template);
  return (messages) => {
    try {
      // As in transformers' pipeline, an answer that has been begun is carried on.
      const last = messages.at(-1) as Message;
      if (last.role !== "assistant") return parsed.render({ ...special_tokens, messages, add_generation_prompt: true });
      const marked = messages.with(-1, { ...last, content: `${last.content}${END_MARK} ` });
      const text = parsed.render({ ...special_tokens, messages: marked, add_generation_prompt: false });
      const end = text.lastIndexOf(END_MARK);
      if (end < 0) throw new Error("it leaves out the last one");
      const isTrimmed = !text.startsWith(`${END_MARK} `, end);
      return isTrimmed ? text.slice(0, end).trimEnd() : text.slice(0, end);
    } catch (error) {
      return refuse(`The model's chat template does not take these messages: ${messageOf(error)}`);
    }
  };
}
