import { isAbsolute } from "node:path";
import type { StateContext } from "../../execution/index.ts";
import { type CommandResult, ExecutionError } from "../../execution/index.ts";
import { expandHome } from "../../host/files/index.ts";
import { redactUrl } from "../../host/sources/index.ts";
import { shellQuote } from "../../python/index.ts";
import type { Arguments } from "./params.ts";

/** Runs git for one state: as its user, with its credentials, and never at a prompt. */
export class Repository {
  readonly args: Arguments;
  readonly context: StateContext;
  /** The remote's URL, less any password. */
  readonly shownUrl: string;
  readonly #env: Record<string, string>;

  constructor(args: Arguments, context: StateContext) {
    this.args = args;
    this.context = context;
    this.shownUrl = redactUrl(args.name);
    this.#env = {
      LC_ALL: "C",
      GIT_TERMINAL_PROMPT: "0",
      // Keeps `git status` from rewriting the index in test mode.
      GIT_OPTIONAL_LOCKS: "0",
      GIT_HTTP_LOW_SPEED_LIMIT: "1",
      GIT_HTTP_LOW_SPEED_TIME: "120",
      ...sshEnvironment(args),
      ...httpsEnvironment(args),
    };
  }

  /** Runs outside the target, which may not exist yet. */
  async outside(failure: string, ...words: string[]): Promise<string> {
    return outputOf(await this.#run(words), failure);
  }

  async git(...words: string[]): Promise<string> {
    return outputOf(await this.#run(["-C", this.args.target, ...words]), `git ${words[0]} failed`);
  }

  /** For questions to which a failure is the answer "no". */
  async ask(...words: string[]): Promise<string | undefined> {
    const { retcode, stdout } = await this.#run(["-C", this.args.target, ...words]);
    return retcode === 0 ? stdout.trim() : undefined;
  }

  commitOf(revision: string): Promise<string | undefined> {
    return this.ask("rev-parse", "--quiet", "--verify", `${revision}^{commit}`);
  }

  currentBranch(): Promise<string | undefined> {
    return this.ask("symbolic-ref", "--quiet", "--short", "HEAD");
  }

  async refs(): Promise<Map<string, string>> {
    return parseRefs(await this.git("for-each-ref", "--format=%(objectname)%09%(refname)"));
  }

  /** Says whether any submodule was missing or at another commit. */
  async updateSubmodules(): Promise<boolean> {
    if (!this.args.submodules) return false;
    const stale = /^[-+]/m.test(await this.git("submodule", "status", "--recursive"));
    if (stale && !this.context.test) await this.git("submodule", "update", "--init", "--recursive");
    return stale;
  }

  #run(words: string[]): Promise<CommandResult> {
    return this.context.run({ argv: ["git", ...words], cwd: "/", env: this.#env, runas: this.args.user });
  }
}

/** Reference names to object ids. */
export function parseRefs(listing: string): Map<string, string> {
  return new Map(
    Array.from(listing.matchAll(/^([0-9a-f]+)\t(.+)$/gm), ([, id = "", name = ""]) => [name, id]),
  );
}

function outputOf({ retcode, stdout, stderr }: CommandResult, failure: string): string {
  if (retcode !== 0) throw new ExecutionError(`${failure}: ${redactUrl((stderr || stdout).trim())}`);
  return stdout.trim();
}

function sshEnvironment({ identity = [] }: Arguments): Record<string, string> {
  const keys = identity.map(expandHome).map((path) => {
    if (!isAbsolute(path))
      throw new ExecutionError("identity must be the absolute path of a key on the minion");
    return `-i ${shellQuote(path)}`;
  });
  return keys.length > 0
    ? { GIT_SSH_COMMAND: `ssh -o BatchMode=yes -o IdentitiesOnly=yes ${keys.join(" ")}` }
    : {};
}

/** Through the environment, the password reaches neither the process list nor `.git/config`. */
function httpsEnvironment({ name, https_user, https_pass = "" }: Arguments): Record<string, string> {
  if (https_user === undefined && https_pass === "") return {};
  if (!name.startsWith("https://") || !URL.canParse(name))
    throw new ExecutionError("Basic Auth only supported for HTTPS");
  return {
    GIT_CONFIG_COUNT: "1",
    GIT_CONFIG_KEY_0: `http.${new URL(name).origin}/.extraHeader`,
    GIT_CONFIG_VALUE_0: `Authorization: Basic ${Buffer.from(`${https_user ?? ""}:${https_pass}`).toString("base64")}`,
  };
}
