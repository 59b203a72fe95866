import { type ExecutionContext, withDefault } from "../../execution/index.ts";
import { matching, probe } from "../../host/files/index.ts";
import { findProgram, succeeded, tryProgram } from "../../host/programs/index.ts";
import { outputLines } from "../../host/system/index.ts";

export const hashOptions = withDefault(matching("letters of htpasswd's options", /^[mBdsp25]*$/), "");

/** htpasswd's exit codes for a wrong password, and for an unknown user. */
const MISMATCH = [3, 6];

/** One user's entry in an htpasswd file. */
export class HtpasswdEntry {
  readonly #context: ExecutionContext;
  readonly #file: string;
  readonly #user: string;
  readonly #runas: string | undefined;

  constructor(
    context: ExecutionContext,
    { pwfile, user, runas }: { pwfile: string; user: string; runas?: string },
  ) {
    this.#context = context;
    this.#file = pwfile;
    this.#user = user;
    this.#runas = runas;
  }

  /** Makes the file if need be. Like `remove`, it gives what htpasswd said. */
  async set(password: string, options: string): Promise<string[]> {
    const result = await this.#run(`-i${options}${(await probe(this.#file)) ? "" : "c"}`, password);
    return outputLines(succeeded("htpasswd", result).stdout);
  }

  async remove(): Promise<string[]> {
    return outputLines(succeeded("htpasswd", await this.#run("-D")).stdout);
  }

  async hasPassword(password: string): Promise<boolean> {
    if (!(await probe(this.#file))) return false;
    const result = await this.#run("-iv", password);
    if (MISMATCH.includes(result.retcode)) return false;
    succeeded("htpasswd", result);
    return true;
  }

  #run(options: string, stdin = "") {
    const argv = [findProgram(["htpasswd"], "apache2-utils"), options, this.#file, this.#user];
    return tryProgram(this.#context, { argv, stdin, runas: this.#runas, mergeStderr: true });
  }
}
