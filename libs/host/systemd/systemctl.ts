import { isAbsolute } from "node:path";
import { INVALID, parameter, text } from "../../execution/index.ts";
import { type CommandRunner, outputLines, runTool, toolFailure, tryTool } from "../system/index.ts";
import { aliasedUnit, alsoUnits, hasUnreadFile } from "./unit-files.ts";

const UNIT_TYPE = /\.(service|socket|device|mount|automount|swap|target|path|timer|slice|scope)$/;

/** One unit. systemctl would take a glob as many, so it is refused. */
export const unitName = parameter("the name of one systemd unit", (value) => {
  const name = text.convert(value);
  return name !== INVALID && /^[\w:.\\][\w:.\\@-]*$/.test(name) ? name : INVALID;
});

export const rootFolder = parameter("an absolute path", (value) =>
  typeof value === "string" && isAbsolute(value) ? value : INVALID,
);

export type JobVerb = "start" | "stop" | "restart" | "reload" | "force-reload";
interface Enablement {
  readonly enabled: boolean;
  readonly state: string;
}

export type UnitFileVerb = "enable" | "disable" | "mask" | "unmask";

function fullName(name: string): string {
  return UNIT_TYPE.test(name) ? name : `${name}.service`;
}

function shortName(unit: string): string {
  return unit.replace(/\.service$/, "");
}

/** Drives `systemctl`. With `root`, it works on the unit files under that folder, and needs no running systemd. */
export class Systemctl {
  readonly #runner: CommandRunner;
  readonly #root: string | undefined;

  constructor(runner: CommandRunner, root?: string) {
    this.#runner = runner;
    this.#root = root;
  }

  /** Whether systemd isn't running, as in a chroot or an image being built. */
  async isOffline(): Promise<boolean> {
    return (await tryTool(this.#runner, this.#argv(["is-system-running"]))).stdout.trim() === "offline";
  }

  async isActive(name: string): Promise<boolean> {
    return (await this.#activity(name)).retcode === 0;
  }

  /** A unit that is starting, or waiting to be restarted after a crash, is neither active nor stopped. */
  async isStopped(name: string): Promise<boolean> {
    const { retcode, stdout } = await this.#activity(name);
    return retcode !== 0 && !/activating/.test(stdout);
  }

  /**
   * `state` is a word of systemctl(1)'s table, such as `static`, or `partial`. systemctl calls every alias, and every
   * unit that only enables others, enabled; so these answer for the units behind them.
   */
  async enablement(name: string): Promise<Enablement> {
    const own = await this.#ownEnablement(name);
    const behind = own.state === "alias" && aliasedUnit(fullName(name), this.#root);
    const { enabled, state } = behind ? await this.#ownEnablement(behind) : own;
    const others: string[] = [];
    for (const unit of state === "indirect" ? alsoUnits(behind || fullName(name), this.#root) : []) {
      if (unitName.convert(unit) !== INVALID) others.push((await this.#ownEnablement(unit)).state);
    }
    if (others.includes("disabled"))
      return { enabled: false, state: others.includes("enabled") ? "partial" : "disabled" };
    return { enabled, state: others.includes("enabled") ? "enabled" : state };
  }

  async isMasked(name: string, runtime: boolean): Promise<boolean> {
    return (await this.enablement(name)).state === (runtime ? "masked-runtime" : "masked");
  }

  async isAvailable(name: string): Promise<boolean> {
    const state = (await this.#loadStatus(name)).get("LoadState");
    return (state !== undefined && state !== "not-found") || this.#hasUnitFile(name);
  }

  /** Each property and its text; one that systemd repeats keeps its last value. */
  async show(name: string): Promise<Map<string, string>> {
    return readProperties(await runTool(this.#runner, this.#argv(["show"], name)));
  }

  /** The state of each unit file, by the unit's short name. */
  async unitFiles(): Promise<Map<string, string>> {
    const rows = await this.#table(["list-unit-files"]);
    return new Map(rows.map(([unit = "", state = ""]) => [shortName(unit), state]));
  }

  /** Also the instances of templates, which have no file of their own. */
  async knownUnits(): Promise<string[]> {
    const loaded = (await this.isOffline()) ? [] : await this.#table(["list-units", "--plain"]);
    const instances = loaded.map(([unit = ""]) => shortName(unit)).filter((unit) => unit.includes("@"));
    return [...new Set([...(await this.unitFiles()).keys(), ...instances])];
  }

  async runningUnits(): Promise<string[]> {
    const rows = await this.#table(["list-units", "--plain"]);
    return rows.filter((row) => row[3] === "running").map(([unit = ""]) => shortName(unit));
  }

  async reloadDaemon(): Promise<void> {
    await runTool(this.#runner, this.#argv(["daemon-reload"]));
  }

  /** First makes systemd read the unit's file, when that is new or has changed. */
  async control(verb: JobVerb, name: string, noBlock = false): Promise<void> {
    const status = await this.#loadStatus(name);
    const isNew = status.get("LoadState") === "not-found" && (await this.#hasUnitFile(name));
    const hasNewFile =
      status.get("LoadState") === "loaded" &&
      hasUnreadFile(
        status.get("Names") ?? "",
        status.get("FragmentPath") ?? "",
        status.get("DropInPaths") ?? "",
      );
    if (isNew || hasNewFile || status.get("NeedDaemonReload") === "yes") await this.reloadDaemon();
    await runTool(this.#runner, this.#argv(noBlock ? ["--no-block", verb] : [verb], name));
  }

  async changeUnitFile(verb: UnitFileVerb, name: string, runtime = false): Promise<void> {
    const isAlias =
      ["enable", "disable"].includes(verb) && (await this.#ownEnablement(name)).state === "alias";
    const unit = (isAlias && aliasedUnit(fullName(name), this.#root)) || name;
    await runTool(this.#runner, this.#argv(runtime ? ["--runtime", verb] : [verb], unit));
  }

  /** Lifts the masks that Salt's `unmask` and `unmask_runtime` arguments name. */
  async liftMasks(name: string, given: { unmask: boolean; unmask_runtime: boolean }): Promise<void> {
    if (given.unmask && (await this.isMasked(name, false))) await this.changeUnitFile("unmask", name);
    if (given.unmask_runtime && (await this.isMasked(name, true))) {
      await this.changeUnitFile("unmask", name, true);
    }
  }

  async #activity(name: string) {
    const result = await tryTool(this.#runner, this.#argv(["is-active"], name));
    // It prints a state for any unit, even an unknown one, unless it couldn't ask.
    if (result.retcode === 1 && result.stdout === "" && result.stderr) throw toolFailure("systemctl", result);
    return result;
  }

  async #ownEnablement(name: string): Promise<Enablement> {
    const { retcode, stdout } = await tryTool(this.#runner, this.#argv(["is-enabled"], name));
    return { enabled: retcode === 0, state: outputLines(stdout).at(-1) ?? "" };
  }

  async #hasUnitFile(name: string): Promise<boolean> {
    const { state } = await this.enablement(name);
    return state !== "" && state !== "not-found";
  }

  /** Empty when there is no systemd to ask. */
  async #loadStatus(name: string): Promise<Map<string, string>> {
    if (this.#root) return new Map();
    const argv = this.#argv(
      ["show", "--property=Names,LoadState,NeedDaemonReload,FragmentPath,DropInPaths"],
      name,
    );
    return readProperties((await tryTool(this.#runner, argv)).stdout);
  }

  async #table(words: string[]): Promise<string[][]> {
    const output = await runTool(this.#runner, this.#argv([...words, "--full", "--no-legend"]));
    return outputLines(output).map((line) => line.trim().split(/\s+/));
  }

  /** `unitName` lets no name begin with a dash. */
  #argv(words: string[], name?: string): string[] {
    const root = this.#root ? [`--root=${this.#root}`] : [];
    return ["systemctl", ...root, ...words, ...(name === undefined ? [] : [fullName(name)])];
  }
}

function readProperties(output: string): Map<string, string> {
  return new Map(Array.from(output.matchAll(/^(\w+)=(.*)$/gm), ([, key = "", value = ""]) => [key, value]));
}
