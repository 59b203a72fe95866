import type { ApiConfig } from "../../../libs/config/index.ts";
import type { TokenInfo } from "../../../libs/protocol/index.ts";
import { HttpError } from "./errors.ts";

/** Counts this server's open streams, of every route. */
export class StreamLimits {
  count = 0;
  readonly #settings: ApiConfig;
  readonly #byUser = new Map<string, number>();

  constructor(settings: ApiConfig) {
    this.#settings = settings;
  }

  /** Holds a place until the signal fires. */
  admit(login: TokenInfo, signal: AbortSignal): void {
    signal.throwIfAborted();
    const user = `${login.via} ${login.user}`;
    const theirs = this.#byUser.get(user) ?? 0;
    if (theirs >= this.#settings.max_streams_per_user)
      throw new HttpError(429, `You have ${theirs} streams open, which is max_streams_per_user. Close some.`);
    if (this.count >= this.#settings.max_streams)
      throw new HttpError(429, `${this.count} streams are open, which is max_streams. Try again later.`);
    this.#change(user, 1);
    signal.addEventListener("abort", () => this.#change(user, -1));
  }

  #change(user: string, by: number): void {
    this.count += by;
    const left = (this.#byUser.get(user) ?? 0) + by;
    if (left === 0) this.#byUser.delete(user);
    else this.#byUser.set(user, left);
  }
}
