import { BrineClient } from "../libs/client/client.ts";
import { ConfigError, loadMasterConfig, resolveConfigDir } from "../libs/config/index.ts";
import type { Dict } from "../libs/python/index.ts";
import type { OutputChoices } from "./terminal/output-options.ts";
import { Printer } from "./terminal/printer.ts";
import { Terminal } from "./terminal/terminal.ts";

interface OperatorOptions extends OutputChoices {
  readonly "config-dir": string | undefined;
  readonly credential: string | undefined;
  readonly "log-level": string | undefined;
}

/** What `brine`, `brine-run` and `brine-key` work with. */
export interface Operator {
  /** Made on first use, so that what needs no bus needs no credential either. */
  readonly client: BrineClient;
  readonly terminal: Terminal;
  readonly printer: Printer;
  /** The master config's keys; none when it can't be read. */
  readonly config: Dict;
  /** A command line for the operator to copy, with the same config folder and credential. */
  hint(command: string): string;
}

export async function asOperator(
  options: OperatorOptions,
  work: (operator: Operator) => Promise<number>,
): Promise<number> {
  const { "config-dir": configDir, credential } = options;
  const terminal = new Terminal(options["log-level"]);
  let client: BrineClient | undefined;
  try {
    const config = readDefaults(resolveConfigDir(configDir), terminal);
    return await work({
      get client() {
        client ??= new BrineClient({ configDir, credentialFile: credential });
        return client;
      },
      terminal,
      printer: new Printer(terminal, options, config),
      config,
      hint: (command) => command + shellOption("-c", configDir) + shellOption("--credential", credential),
    });
  } finally {
    terminal.close();
    // Not awaited: the exit closes the socket, and a connection attempt may still be under way.
    void client?.close();
  }
}

function shellOption(name: string, value: string | undefined): string {
  if (!value) return "";
  return ` ${name} ${/^[\w./-]+$/.test(value) ? value : `'${value.replaceAll("'", "'\\''")}'`}`;
}

/** The file gives these commands only defaults, so a fault in it must not lock the operator out. */
function readDefaults(configDir: string, terminal: Terminal): Dict {
  try {
    return loadMasterConfig(configDir).opts;
  } catch (error) {
    if (!(error instanceof ConfigError) && !(error instanceof Error && "syscall" in error)) throw error;
    const isPrivate = /EACCES|permission denied/i.test(error.message);
    terminal[isPrivate ? "debug" : "warn"](
      `${error.message}\nGoing on without the master config's defaults.`,
    );
    return new Map();
  }
}
