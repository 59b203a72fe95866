import { mkdir, readdir } from "node:fs/promises";
import { release } from "node:os";
import { dirname } from "node:path";
import { ExecutionError } from "../../execution/index.ts";
import { joinLines, matching, readLines, writeHostFile } from "../../host/files/index.ts";
import {
  type CommandRunner,
  outputLines,
  runTool,
  tryTool,
  unlessMissing,
  wordsByLine,
} from "../../host/system/index.ts";
import { runsSystemd } from "../common/systemd.ts";

export const moduleName = matching("the name of a kernel module", /^\w[\w:-]*$/);

/** The kernel takes a dash for an underscore. */
export function canonical(name: string): string {
  return name.replaceAll("-", "_");
}

function nameOfFile(path: string): string[] {
  return /([^/\s]+)\.ko(\.\w+)?(\s|$)/.exec(path)?.slice(1, 2).map(canonical) ?? [];
}

export async function availableModules(): Promise<string[]> {
  const folder = `/lib/modules/${release()}`;
  const files = (await unlessMissing(readdir(`${folder}/`, { withFileTypes: true, recursive: true }))) ?? [];
  const paths = [...files.map(({ name }) => name), ...(await readLines(`${folder}/modules.builtin`))];
  return [...new Set(paths.flatMap(nameOfFile))].sort();
}

export async function loadedModules(runner: CommandRunner) {
  return wordsByLine(await runTool(runner, ["lsmod"]))
    .slice(1)
    .map(([module = "", size = "", depcount = "", deps]) => ({
      size,
      module,
      depcount,
      deps: deps?.split(",") ?? [],
    }));
}

export async function loadedNames(runner: CommandRunner): Promise<string[]> {
  return (await loadedModules(runner)).map(({ module }) => module).sort();
}

/** Whether the kernel has it: loaded, built in, or loaded under the name for which this one is an alias. */
export async function isInKernel(name: string, runner: CommandRunner): Promise<boolean> {
  const loaded = await loadedNames(runner);
  if (loaded.includes(canonical(name))) return true;
  const last = outputLines((await tryTool(runner, ["modprobe", "--show-depends", name])).stdout).at(-1) ?? "";
  return last.startsWith("builtin ") || nameOfFile(last).some((real) => loaded.includes(real));
}

/** Salt's file, so that a module which it listed can be taken out again. */
function bootList(): string {
  return runsSystemd() ? "/etc/modules-load.d/salt_managed.conf" : "/etc/modules";
}

const listedOn = (line: string) => canonical(/^\s*([^\s#;]+)/.exec(line)?.[1] ?? "");

export async function persistedNames(): Promise<string[]> {
  return [...new Set((await readLines(bootList())).map(listedOn).filter(Boolean))].sort();
}

/** Gives the modules that it loaded or listed, dependencies included. */
export async function loadModule(name: string, persist: boolean, runner: CommandRunner): Promise<string[]> {
  const before = await loadedNames(runner);
  await runTool(runner, ["modprobe", name]);
  if (!(await isInKernel(name, runner)))
    throw new ExecutionError("modprobe didn't load it. Look for an install line in /etc/modprobe.d.");
  const touched = (await loadedNames(runner)).filter((module) => !before.includes(module));
  if (!persist || (await persistedNames()).includes(canonical(name))) return touched;
  const lines = await readLines(bootList());
  const commented = lines.findIndex((line) => canonical(line.replace(/^#/, "").trim()) === canonical(name));
  lines[commented < 0 ? lines.length : commented] = name;
  await mkdir(dirname(bootList()), { recursive: true });
  await writeHostFile(bootList(), joinLines(lines));
  return [...new Set([...touched, canonical(name)])].sort();
}

/** Gives the module's name if it unloaded it or took it off the list. */
export async function removeModule(
  name: string,
  { persist, comment }: { persist: boolean; comment: boolean },
  runner: CommandRunner,
): Promise<string[]> {
  const module = canonical(name);
  const isLoaded = (await loadedNames(runner)).includes(module);
  if (isLoaded) await runTool(runner, ["rmmod", name]);
  const isListed = persist && (await persistedNames()).includes(module);
  if (isListed) {
    const lines = await readLines(bootList());
    const kept = lines.flatMap((line) => (listedOn(line) !== module ? line : comment ? `#${line}` : []));
    await writeHostFile(bootList(), joinLines(kept));
  }
  return isLoaded || isListed ? [module] : [];
}
