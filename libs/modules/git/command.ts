import { isAbsolute } from "node:path";
import { type CommandResult, type ExecutionContext, ExecutionError } from "../../execution/index.ts";
import { expandHome } from "../../host/files/index.ts";
import { redactUrl } from "../../host/sources/index.ts";
import { shellQuote } from "../../python/index.ts";

export interface Access {
  /** The working folder. */
  readonly target: string;
  /** The remote's URL, to which alone the password goes. */
  readonly name?: string;
  readonly user?: string;
  readonly identity?: readonly string[];
  readonly https_user?: string;
  readonly https_pass?: string;
}

/** Runs git as a user, with credentials, and never at a prompt. */
export class Git {
  readonly #access: Access;
  readonly #context: ExecutionContext;
  readonly #env: Record<string, string>;

  constructor(access: Access, context: ExecutionContext) {
    this.#access = access;
    this.#context = context;
    this.#env = {
      LC_ALL: "C",
      GIT_TERMINAL_PROMPT: "0",
      // Keeps `git status` from rewriting the index in test mode.
      GIT_OPTIONAL_LOCKS: "0",
      GIT_HTTP_LOW_SPEED_LIMIT: "1",
      GIT_HTTP_LOW_SPEED_TIME: "120",
      ...sshEnvironment(access),
      ...httpsEnvironment(access),
    };
  }

  /** Runs outside the target, which may not exist yet. */
  async outside(failure: string, ...words: string[]): Promise<string> {
    return outputOf(await this.#run(words), failure);
  }

  async git(...words: string[]): Promise<string> {
    return outputOf(await this.attempt(...words), `git ${words[0]} failed`);
  }

  /** Gives the result, whatever the exit code. */
  attempt(...words: string[]): Promise<CommandResult> {
    return this.#run(["-C", this.#access.target, ...words]);
  }

  /** For questions to which a failure is the answer "no". */
  async ask(...words: string[]): Promise<string | undefined> {
    const { retcode, stdout } = await this.attempt(...words);
    return retcode === 0 ? stdout.trim() : undefined;
  }

  commitOf(revision: string): Promise<string | undefined> {
    return this.ask("rev-parse", "--quiet", "--verify", `${revision}^{commit}`);
  }

  currentBranch(): Promise<string | undefined> {
    return this.ask("symbolic-ref", "--quiet", "--short", "HEAD");
  }

  #run(words: string[]): Promise<CommandResult> {
    return this.#context.run({ argv: ["git", ...words], cwd: "/", env: this.#env, runas: this.#access.user });
  }
}

export function outputOf({ retcode, stdout, stderr }: CommandResult, failure: string): string {
  if (retcode !== 0) throw new ExecutionError(`${failure}: ${redactUrl((stderr || stdout).trim())}`);
  return stdout.trim();
}

function sshEnvironment({ identity = [] }: Access): Record<string, string> {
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
function httpsEnvironment({ name = "", https_user, https_pass = "" }: Access): Record<string, string> {
  if (https_user === undefined && https_pass === "") return {};
  if (!name.startsWith("https://") || !URL.canParse(name))
    throw new ExecutionError("Basic Auth only supported for HTTPS");
  return {
    GIT_CONFIG_COUNT: "1",
    GIT_CONFIG_KEY_0: `http.${new URL(name).origin}/.extraHeader`,
    GIT_CONFIG_VALUE_0: `Authorization: Basic ${Buffer.from(`${https_user ?? ""}:${https_pass}`).toString("base64")}`,
  };
}
