import { mkdir } from "node:fs/promises";
import { dirname } from "node:path";
import {
  defineState,
  ExecutionError,
  INVALID,
  optional,
  parameter,
  type StateModule,
} from "../../execution/index.ts";
import { joinLines, matching, readLines, singleLine, writeHostFile } from "../../host/files/index.ts";
import { type CommandRunner, toolFailure, tryTool } from "../../host/system/index.ts";
import { runsSystemd } from "../common/systemd.ts";

/** The kernel separates the parts of a value with tabs. */
function spaced(value: string): string {
  return value.trim().split(/\s+/).join(" ");
}

/** The given value is kept too, because the changes report it with its type. */
export const setting = parameter("a number, or one line of text", (given) => {
  const line = typeof given === "boolean" ? String(Number(given)) : singleLine.convert(given);
  return line === INVALID ? INVALID : { given, line };
});

export const parameterName = matching(
  "a kernel parameter, such as vm.swappiness",
  /^(?!.*\.\.)\w[\w./:@-]*$/,
);

export async function assign(name: string, value: string, runner: CommandRunner): Promise<void> {
  const assigned = await tryTool(runner, ["sysctl", "-w", `${name}=${value}`]);
  // Some versions of sysctl complain of a refusal and still exit with 0.
  if (assigned.retcode !== 0 || assigned.stderr.trim())
    throw new ExecutionError(`Failed to set ${name} to ${value}: ${toolFailure("sysctl", assigned).message}`);
}

const present = defineState({
  doc: "Sets a kernel parameter, and saves it for the next boot.",
  strict: true,
  params: {
    name: parameterName,
    value: setting,
    config: optional(matching("an absolute path", /^\//)),
  },
  async apply({ name, value: { given, line: value }, config = defaultConfig() }, context) {
    const lines = await readLines(config);
    const configured = (line: string) => {
      const [key = "", written] = line.split(/=(.*)/s);
      return key.trim() === name ? written : undefined;
    };
    const written = lines.flatMap((line) => configured(line) ?? []);
    const isSaved = written.length > 0 && written.every((known) => spaced(known) === spaced(value));
    const running = await tryTool(context, ["sysctl", "-n", name]);
    const isLive = running.retcode === 0 && spaced(running.stdout) === spaced(value);
    if (isSaved && isLive) return { result: true, comment: `Sysctl value ${name} = ${value} is already set` };
    if (context.test) {
      const intent = `Sysctl option ${name} set to be changed to ${value}`;
      const unsaved = `Sysctl value is currently set on the running system but not in a config file. ${intent} in config file.`;
      return { result: null, comment: isLive ? unsaved : intent };
    }
    // The kernel goes first, so that a value it refuses never reaches the file that is read at boot.
    if (!isLive) await assign(name, value, context);
    if (!isSaved) {
      const entry = `${name} = ${value}`;
      const updated = lines.map((line) => (configured(line) === undefined ? line : entry));
      await mkdir(dirname(config), { recursive: true });
      await writeHostFile(config, joinLines(written.length > 0 ? updated : [...lines, entry]));
    }
    return {
      result: true,
      comment: `Updated sysctl value ${name} = ${value}`,
      changes: new Map([[name, given]]),
    };
  },
});

/** Salt's file, so that a value it wrote is replaced rather than left to compete. */
export function defaultConfig(): string {
  return runsSystemd() ? "/etc/sysctl.d/99-salt.conf" : "/etc/sysctl.conf";
}

export const states: StateModule = { present };
