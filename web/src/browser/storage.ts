// localStorage, which may be full or forbidden. Values then last for as long as the page does.

const PREFIX = "tensorlap.1.";
const inMemory = new Map<string, unknown>();

export function keep(key: string, value: unknown): void {
  forget(key);
  try {
    localStorage.setItem(PREFIX + key, JSON.stringify(value));
  } catch {
    inMemory.set(key, value);
  }
}

export function recall<Value>(key: string): Value | null {
  try {
    return (inMemory.get(key) as Value | undefined) ?? JSON.parse(localStorage.getItem(PREFIX + key) ?? "null");
  } catch {
    return null;
  }
}

export function forget(key: string): void {
  inMemory.delete(key);
  try {
    localStorage.removeItem(PREFIX + key);
  } catch {
    // It was never there.
  }
}

export const isDurable = (key: string): boolean => !inMemory.has(key);

export function keysStartingWith(start: string): string[] {
  let stored: string[] = [];
  try {
    stored = Object.keys(localStorage).flatMap((key) => (key.startsWith(PREFIX) ? key.slice(PREFIX.length) : []));
  } catch {
    // Only what is in memory, then.
  }
  return [...stored, ...inMemory.keys()].filter((key) => key.startsWith(start)).sort();
}
