/** The form's fields, by the command's option that each stands for. */
export const FIELD_TITLES = {
  name: "Name",
  signature: "Signature",
  shape: "Shape",
  quantize: "Quantisation",
  "max-error": "Quantisation",
  "image-range": "Image range",
  labels: "Labels",
  task: "Task",
  "task-output": "Output",
  activation: "Activation",
};

/** The converter's messages name options. Those that follow a command in its line are left to it. */
export function inFormWords(message: string): string {
  return message.replace(/tensorlap [a-z]+\b.*|--([a-z][a-z-]*)/g, (text, option = "") =>
    Object.hasOwn(FIELD_TITLES, option) ? `“${FIELD_TITLES[option as keyof typeof FIELD_TITLES]}”` : text,
  );
}
