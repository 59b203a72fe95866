import { type ExecutionContext, ExecutionError, INVALID, parameter } from "../../execution/index.ts";
import { joinLines, matching, readLines, writeHostFile } from "../../host/files/index.ts";
import { fetchSource } from "../../host/sources/index.ts";
import { type CommandRunner, runTool, wordsByLine } from "../../host/system/index.ts";
import { pythonStr } from "../../python/index.ts";

/** SELinux's mode, booleans and modules. */

const CONFIG = "/etc/selinux/config";
const SETTING = /^\s*SELINUX\s*=\s*(\w*)/;

export const policyName = matching("a name from the policy", /^\w[\w.-]*$/);

export const toggle = parameter("on or off", (value) => {
  if (/^(1|on|yes|true|enabled)$/i.test(pythonStr(value))) return true;
  return /^(0|off|no|false|disabled)$/i.test(pythonStr(value)) ? false : INVALID;
});

export const modeName = parameter("enforcing, permissive or disabled", (value) => {
  const given = pythonStr(value);
  if (/^d/i.test(given)) return "Disabled";
  if (/^e/i.test(given) || toggle.convert(value) === true) return "Enforcing";
  return /^p/i.test(given) || toggle.convert(value) === false ? "Permissive" : INVALID;
});

export async function runningMode(runner: CommandRunner): Promise<string> {
  return (await runTool(runner, ["getenforce"])).trim();
}

export async function configuredMode(): Promise<string | undefined> {
  const written = (await readLines(CONFIG)).flatMap((line) => SETTING.exec(line)?.[1] ?? [])[0];
  const mode = modeName.convert(written ?? "");
  return mode === INVALID ? undefined : mode;
}

/** The kernel switches SELinux on or off only at boot. Until then, permissive is the nearest to disabled. */
export function reachableMode(wanted: string, running: string): string {
  if (running === "Disabled") return running;
  return wanted === "Disabled" ? "Permissive" : wanted;
}

export async function setMode(wanted: string, runner: CommandRunner): Promise<string> {
  const running = await runningMode(runner);
  const reachable = reachableMode(wanted, running);
  if (reachable !== running) await runTool(runner, ["setenforce", reachable]);
  if ((await configuredMode()) !== wanted) {
    const entry = `SELINUX=${wanted.toLowerCase()}`;
    const lines = (await readLines(CONFIG)).map((line) => (SETTING.test(line) ? entry : line));
    await writeHostFile(CONFIG, joinLines(lines.includes(entry) ? lines : [...lines, entry]));
  }
  return runningMode(runner);
}

export async function listBooleans(runner: CommandRunner) {
  const rows = (await runTool(runner, ["semanage", "boolean", "-l"])).matchAll(
    /^(\S+)\s+\((\w+)\s*,\s*(\w+)\) *(.*)$/gm,
  );
  return new Map(
    Array.from(rows, ([, name = "", State = "", Default = "", Description = ""]) => [
      name,
      { State, Default, Description },
    ]),
  );
}

export async function setBooleans(
  pairs: [string, boolean][],
  persist: boolean,
  runner: CommandRunner,
): Promise<void> {
  await runTool(runner, [
    "setsebool",
    ...(persist ? ["-P"] : []),
    ...pairs.map(([name, isOn]) => `${name}=${isOn ? "on" : "off"}`),
  ]);
}

/** Whether each module is enabled. Since 2.4, semodule lists no versions. */
export async function listModules(runner: CommandRunner): Promise<Map<string, boolean>> {
  const rows = wordsByLine(await runTool(runner, ["semodule", "-lfull"]));
  return new Map(
    rows
      .filter(([priority = ""]) => /^\d+$/.test(priority))
      .map(([, name = "", , state]) => [name, state !== "disabled"]),
  );
}

export async function alterModule(
  verb: "enable" | "disable" | "remove" | "install",
  target: string,
  runner: CommandRunner,
): Promise<true> {
  await runTool(runner, ["semodule", `--${verb}=${target}`]);
  return true;
}

export async function moduleFile(
  source: string,
  saltenv: string | undefined,
  context: ExecutionContext,
): Promise<string> {
  const path = await fetchSource(source, { saltenv }, context);
  if (!path)
    throw new ExecutionError("The module's file was not found. Give an absolute path or a salt:// URL.");
  return path;
}
