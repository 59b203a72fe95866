import { NotThereError } from "../../execution/index.ts";
import { matching } from "../../host/files/index.ts";
import { type CommandRunner, outputLines, toolFailure, tryTool } from "../../host/system/index.ts";
import { type Dict, dict } from "../../python/index.ts";

export const objectName = matching("the name of a zone or service", /^\w[\w+./-]*$/);

const NOT_RUNNING = 252;

export class NotRunningError extends NotThereError {}

async function ask(runner: CommandRunner, words: string[], allowed: number[]) {
  const result = await tryTool(runner, ["firewall-cmd", ...words]);
  if (result.retcode === NOT_RUNNING) throw new NotRunningError("firewalld isn't running. Start it first.");
  if (!allowed.includes(result.retcode)) throw toolFailure("firewall-cmd", result);
  return result;
}

/** The options that choose what a command is about, such as `--permanent --zone=dmz`. */
export class Scope {
  readonly #runner: CommandRunner;
  readonly #words: string[];

  constructor(
    runner: CommandRunner,
    { zone, service, permanent }: { zone?: string; service?: string; permanent?: boolean } = {},
  ) {
    this.#runner = runner;
    this.#words = [
      permanent && "--permanent",
      zone && `--zone=${zone}`,
      service && `--service=${service}`,
    ].flatMap((word) => word || []);
  }

  async run(option: string): Promise<string> {
    return (await ask(this.#runner, [...this.#words, option], [0])).stdout.trim();
  }

  async list(option: string): Promise<string[]> {
    const listed = await this.run(option);
    return option === "--list-rich-rules" ? outputLines(listed) : listed.split(/\s+/).filter(Boolean);
  }

  /** firewalld compares by meaning, so it finds a rich rule however that is spelled. */
  async query(what: string): Promise<boolean> {
    return (await ask(this.#runner, [...this.#words, `--query-${what}`], [0, 1])).retcode === 0;
  }
}

/** A forwarded port, as firewalld lists it. */
export function forwardSpec(port: string, toPort: string, protocol: string, address = ""): string {
  return `port=${port}:proto=${protocol}:toport=${toPort}:toaddr=${address}`;
}

export function describeForward(spec: string): Dict {
  const [, port, protocol, toPort, address] =
    /^port=(.*?):proto=(.*?):toport=(.*?):toaddr=(.*)$/.exec(spec) ?? [];
  return dict({
    "Source port": port,
    "Destination port": toPort,
    Protocol: protocol,
    "Destination address": address,
  });
}
