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

export function chatWriter({ template, special_tokens }: ChatSettings): (messages: Message[]) => string {
  const parsed = new Template(template);
  return (messages) => {
    try {
      return parsed.render({ ...special_tokens, messages, add_generation_prompt: true });
    } catch (error) {
      return refuse(`The model's chat template does not take these messages: ${messageOf(error)}`);
    }
  };
}
