// The report of one load to the owner's server. Only a package that was shipped with --report-to has this file.
//
// It holds times, codes and the kind of device. It has no input, answer or message, and nothing is kept in the browser.
// The server's records/visits.py has the same fields.
import type { Reporting } from "./description";
import type { Facts } from "./service";
import type { Fallback } from "./types";

/** News waits so long for more. */
const PAUSE_MS = 1000;
/** The report is sent again once it has each of these numbers of times. */
const MILESTONES = [1, 5, 30];
const MOST_TIMES = 30;
const MOST_FALLBACKS = 8;
/** Codes that tell of the app's mistake or wish, and not of the device. */
const NOT_FAULTS = ["input", "disposed"];

/** The first that fits. Most browsers also call themselves by the later names. */
const BROWSERS = { Edge: /Edg/, Firefox: /Firefox|FxiOS/, Chrome: /Chrom|CriOS/, Safari: /Safari/ };
const SYSTEMS = {
  iOS: /iP(hone|ad)/,
  Android: /Android/,
  ChromeOS: /CrOS/,
  Windows: /Windows/,
  macOS: /Mac/,
  Linux: /Linux/,
};

function deviceKind(): Record<"browser" | "os" | "form", string> {
  const { userAgent = "", maxTouchPoints = 0 } = globalThis.navigator ?? {};
  const among = (names: Record<string, RegExp>): string =>
    Object.keys(names).find((name) => names[name]?.test(userAgent)) ?? "other";
  // An iPad calls itself a Mac.
  const os = among(SYSTEMS) === "macOS" && maxTouchPoints > 1 ? "iOS" : among(SYSTEMS);
  const isHeld = os === "iOS" || os === "Android";
  const form = /iPhone|Android.*Mobi/.test(userAgent) ? "phone" : isHeld ? "tablet" : "computer";
  return { browser: among(BROWSERS), os, form };
}

export class Visit {
  readonly #reporting: Reporting;
  readonly #startedAt: number;
  /** It lets a later report of this load replace an earlier one. */
  readonly #id = [...crypto.getRandomValues(new Uint32Array(4))].map((x) => x.toString(16).padStart(8, "0")).join("");
  readonly #fallbacks: { source: string; target: string; code: string }[] = [];
  readonly #errors = new Set<string>();
  #facts: Partial<Facts> = {};
  #loadMs: number | undefined;
  #firstMs: number | undefined;
  #steadyMs: number[] = [];
  /** A call that falls back spends its time in loading. */
  #isDisturbed = false;
  #sent = 0;
  #last = "";
  #timer: ReturnType<typeof setTimeout> | undefined;

  constructor(reporting: Reporting, startedAt: number) {
    this.#reporting = reporting;
    this.#startedAt = startedAt;
  }

  loaded(facts: Facts): void {
    this.#facts = facts;
    this.#loadMs = performance.now() - this.#startedAt;
    globalThis.document?.addEventListener("visibilitychange", this.#send);
    this.#sendSoon();
  }

  called(ms: number): void {
    if (this.#firstMs === undefined) this.#firstMs = (this.#loadMs ?? 0) + ms;
    else if (!this.#isDisturbed && this.#steadyMs.length < MOST_TIMES) this.#steadyMs.push(ms);
    else if (!this.#isDisturbed) return;
    this.#isDisturbed = false;
    if (!this.#steadyMs.length || MILESTONES.includes(this.#steadyMs.length)) this.#sendSoon();
  }

  fellBack({ from, to, code }: Fallback): void {
    if (this.#fallbacks.length < MOST_FALLBACKS) this.#fallbacks.push({ source: from, target: to, code });
    if (this.#loadMs === undefined) return;
    this.#facts = { ...this.#facts, backend: to as Facts["backend"] };
    this.#steadyMs = [];
    this.#isDisturbed = true;
    this.#sendSoon();
  }

  failed({ code }: Error & { code?: unknown }): void {
    if (NOT_FAULTS.includes(code as string)) return;
    this.#errors.add(typeof code === "string" ? code : "other");
    this.#send();
  }

  end(): void {
    globalThis.document?.removeEventListener("visibilitychange", this.#send);
    this.#send();
  }

  #sendSoon(): void {
    this.#timer ??= setTimeout(this.#send, PAUSE_MS);
  }

  /** Nothing waits for it, and its failure is nobody's concern. */
  readonly #send = (): void => {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    const report = {
      id: this.#id,
      bundle: this.#reporting.bundle,
      ...deviceKind(),
      runtime: this.#facts.runtime,
      backend: this.#facts.backend,
      load_ms: this.#loadMs,
      first_ms: this.#firstMs,
      steady_ms: this.#steadyMs.toSorted((a, b) => a - b)[this.#steadyMs.length >> 1],
      fallbacks: this.#fallbacks,
      errors: [...this.#errors],
    };
    if (JSON.stringify(report) === this.#last) return;
    this.#last = JSON.stringify(report);
    const body = JSON.stringify({ ...report, revision: this.#sent++ });
    // As plain text it needs no preflight.
    const init = { method: "POST", body, keepalive: true, credentials: "omit", referrerPolicy: "no-referrer" } as const;
    fetch(this.#reporting.url, init).catch(() => {});
  };
}
