// Waiting until a model has been used, and is not being used now.

const QUIET_MS = 500;

export class Lull {
  #lastCall = 0;
  #onUsed = (): void => {};
  readonly #used = new Promise<void>((resolve) => {
    this.#onUsed = resolve;
  });

  /** For each call of the model. */
  readonly interrupt = (): void => {
    this.#lastCall = performance.now();
    this.#onUsed();
  };

  async wait(): Promise<void> {
    await this.#used;
    do {
      const left = this.#lastCall + QUIET_MS - performance.now();
      await new Promise((resolve) => setTimeout(resolve, left));
    } while (performance.now() < this.#lastCall + QUIET_MS);
  }
}
