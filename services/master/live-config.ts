import { perTurn } from "../../libs/async/index.ts";
import { loadMasterConfig, type MasterConfig } from "../../libs/config/index.ts";
import { stampOfPaths } from "../../libs/fingerprint/index.ts";
import type { Logger } from "../../libs/logging/index.ts";
import { RequestError } from "../../libs/protocol/index.ts";
import { policyOf } from "./policy/index.ts";

const stampNow = perTurn(stampOfPaths);
const warningsOf = (config: MasterConfig): string[] => [...config.warnings, ...policyOf(config).warnings];

export class BrokenConfigError extends RequestError {
  constructor(problem: string) {
    super("refused", `The master's configuration can't be read, so nothing was done. ${problem}`);
  }
}

/** The master's configuration, read again whenever one of its files has changed. */
export class LiveConfig {
  /** The last one that loaded. Upkeep goes on with it while an edit is broken. */
  lastGood: MasterConfig;
  readonly #log: Logger;
  #stamp = "";
  #problem: string | undefined;

  /** Throws if an access rule doesn't parse. */
  constructor(config: MasterConfig, log: Logger) {
    for (const warning of policyOf(config).warnings) log.warn(warning);
    this.lastGood = config;
    this.#log = log;
  }

  /** Throws while the files are broken: old nodegroups could send a job to hosts that the edit excluded. */
  current(): MasterConfig {
    this.refresh();
    if (this.#problem === undefined) return this.lastGood;
    throw new BrokenConfigError(this.#problem);
  }

  refresh(): void {
    const stamp = stampNow(this.lastGood.watched);
    if (stamp === this.#stamp) return;
    this.#stamp = stamp;
    try {
      const config = loadMasterConfig(this.lastGood.configDir);
      const known = warningsOf(this.lastGood);
      for (const warning of warningsOf(config)) if (!known.includes(warning)) this.#log.warn(warning);
      this.lastGood = config;
      this.#problem = undefined;
    } catch (error) {
      const { message } = error as Error;
      if (message !== this.#problem) this.#log.error(message);
      this.#problem = message;
    }
  }
}
