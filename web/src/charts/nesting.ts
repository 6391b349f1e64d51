// A profile's steps as a tree of layers.
import type { KernelStep, Profile } from "../api/types";

export interface Group {
  name: string;
  ms: number;
  /** Where most of its time went. */
  place: KernelStep["place"];
  members: Group[];
  step?: KernelStep;
  isRest?: boolean;
}

interface Item {
  words: string[];
  leaf: Group;
}

/** Keras's names are flat, so stage_2_block_1_conv goes inside block_1, inside stage_2, as if slashes stood there. */
const wordsOf = (layer: string): string[] => layer.split(/(?=\/|_\D)/);

export function nest({ steps }: Profile, times: readonly number[]): Group {
  const items = steps.map((step, at) => ({
    words: wordsOf(step.layer),
    leaf: { name: step.kernel, ms: times[at] ?? 0, place: step.place, members: [], step },
  }));
  const members = groupsOf(items, 0);
  return together("Whole model", members.length === 1 && members[0]?.members.length ? members[0].members : members);
}

export function together(name: string, members: Group[]): Group {
  const timeOn = (place: Group["place"]): number => members.reduce((ms, x) => ms + (x.place === place ? x.ms : 0), 0);
  const [gpu, cpu, none] = [timeOn("gpu"), timeOn("cpu"), timeOn("none")];
  return { name, ms: gpu + cpu + none, place: gpu > cpu ? "gpu" : cpu ? "cpu" : "none", members };
}

/** Of items whose words are the same up to `depth`. */
function groupsOf(items: readonly Item[], depth: number): Group[] {
  const byWord = new Map<string, Item[]>();
  const ended: Group[] = [];
  for (const item of items) {
    const word = item.words[depth];
    if (word === undefined) ended.push(item.leaf);
    else byWord.set(word, [...(byWord.get(word) ?? []), item]);
  }
  const groups = [...byWord.values()].map((alike) => {
    const [{ words, leaf }] = alike as [Item];
    let end = depth + 1;
    while (end < words.length && alike.every((item) => item.words[end] === words[end])) end++;
    const name = words.slice(depth, end).join("").replace(/^[/_]/, "");
    return alike.length === 1 ? { ...leaf, name } : together(name, groupsOf(alike, end));
  });
  return [...ended, ...groups];
}
