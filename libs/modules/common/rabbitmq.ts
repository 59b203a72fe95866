import * as v from "valibot";
import {
  type CommandResult,
  type ExecutionContext,
  ExecutionError,
  listOf,
  NotThereError,
  parameter,
} from "../../execution/index.ts";
import { matching } from "../../host/files/index.ts";
import { findProgram, operand, succeeded, tryProgram } from "../../host/programs/index.ts";
import { outputLines } from "../../host/system/index.ts";

/** It goes through rabbitmqctl's input, which is trimmed. */
export const passwordParam = matching("one line with no space at its ends", /^\S(.*\S)?$/);

export const tagsParam = parameter("tags, as a list or with spaces between them", (value) =>
  listOf(operand).convert(typeof value === "string" ? (value.match(/\S+/g) ?? []) : value),
);

/** The tools' exit codes for a server that doesn't answer, and for a refused login. */
const [UNAVAILABLE, REFUSED] = [69, 65];

const permissions = { configure: v.string(), write: v.string(), read: v.string() };
export type Permissions = Record<keyof typeof permissions, string>;

/** The RabbitMQ server of this host, through its own tools. */
export class RabbitMq {
  readonly #context: ExecutionContext;
  readonly #runas: string | undefined;

  constructor(context: ExecutionContext, { runas }: { runas?: string } = {}) {
    this.#context = context;
    this.#runas = runas;
  }

  async control(command: string, ...operands: string[]): Promise<void> {
    succeeded("rabbitmqctl", await this.#attempt("rabbitmqctl", [command, "--", ...operands]));
  }

  /** Each user's tags. */
  async users(): Promise<Map<string, string[]>> {
    const rows = await this.#rows("list_users", { user: v.string(), tags: v.array(v.string()) });
    return new Map(rows.map(({ user, tags }) => [user, tags]));
  }

  async vhosts(): Promise<string[]> {
    return (await this.#rows("list_vhosts", { name: v.string() })).map(({ name }) => name);
  }

  /** By virtual host. */
  async permissionsOf(user: string): Promise<Map<string, Permissions>> {
    const rows = await this.#rows("list_user_permissions", { vhost: v.string(), ...permissions }, user);
    return new Map(rows.map(({ vhost, ...granted }) => [vhost, granted]));
  }

  async setPermissions(vhost: string, user: string, { configure, write, read }: Permissions): Promise<void> {
    const words = ["set_permissions", `--vhost=${vhost}`, "--", user, configure, write, read];
    succeeded("rabbitmqctl", await this.#attempt("rabbitmqctl", words));
  }

  /** Without a password, the user can log in only by a certificate. */
  async addUser(user: string, password: string | undefined): Promise<void> {
    // rabbitmqctl makes no user without one.
    await this.#withPassword("add_user", user, password ?? crypto.randomUUID());
    if (password === undefined) await this.setPassword(user, undefined);
  }

  setPassword(user: string, password: string | undefined): Promise<void> {
    if (password === undefined) return this.control("clear_password", user);
    return this.#withPassword("change_password", user, password);
  }

  async hasPassword(user: string, password: string): Promise<boolean> {
    const result = await this.#attempt("rabbitmqctl", ["authenticate_user", "--", user], password);
    if (result.retcode === REFUSED) return false;
    succeeded("rabbitmqctl", result);
    return true;
  }

  /** With those that others depend on. */
  async enabledPlugins(): Promise<string[]> {
    const result = await this.#attempt("rabbitmq-plugins", ["list", "--minimal", "--implicitly-enabled"]);
    return outputLines(succeeded("rabbitmq-plugins", result).stdout);
  }

  async switchPlugin(name: string, isOn: boolean): Promise<void> {
    succeeded(
      "rabbitmq-plugins",
      await this.#attempt("rabbitmq-plugins", [isOn ? "enable" : "disable", name]),
    );
  }

  async #withPassword(command: string, user: string, password: string): Promise<void> {
    succeeded("rabbitmqctl", await this.#attempt("rabbitmqctl", [command, "--", user], password));
  }

  async #rows<Entries extends v.ObjectEntries>(command: string, entries: Entries, ...operands: string[]) {
    const result = await this.#attempt("rabbitmqctl", [command, "--formatter=json", "--", ...operands]);
    const table = v.pipe(v.string(), v.parseJson(), v.array(v.object(entries)));
    const rows = v.safeParse(table, succeeded("rabbitmqctl", result).stdout.trim() || "[]");
    if (rows.success) return rows.output;
    throw new ExecutionError(
      `rabbitmqctl ${command} gave no table in JSON. Brine needs RabbitMQ 3.8 or later.`,
    );
  }

  async #attempt(tool: string, words: readonly string[], line = ""): Promise<CommandResult> {
    const argv = [findProgram([tool], "rabbitmq-server"), "--quiet", ...words];
    // In another locale, Erlang warns on the standard output and misreads names.
    const env = { LC_ALL: "C.UTF-8" };
    const result = await tryProgram(this.#context, { argv, env, runas: this.#runas, stdin: `${line}\n` });
    if (result.retcode === UNAVAILABLE && /unable to (perform|connect)/.test(result.stderr))
      throw new NotThereError("RabbitMQ doesn't answer. Start rabbitmq-server.");
    return result;
  }
}
