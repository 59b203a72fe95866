import { existsSync } from "node:fs";
import { readFile, rename, symlink } from "node:fs/promises";
import { type ExecutionContext, ExecutionError, NotThereError } from "../../execution/index.ts";
import {
  entryAt,
  joinLines,
  linkTarget,
  matching,
  readLines,
  statOf,
  writeHostFile,
} from "../../host/files/index.ts";
import { readSystemFile, runTool, temporaryBeside, unlessMissing } from "../../host/system/index.ts";
import { runsSystemd } from "../common/systemd.ts";

const ZONES = "/usr/share/zoneinfo";
const LOCALTIME = "/etc/localtime";
/** Debian's record of the name. Java and others read it instead of the link. */
const NAME_FILE = "/etc/timezone";
const ADJTIME = "/etc/adjtime";

export const zoneName = matching("a time zone, such as Europe/Berlin", /^\w[\w+-]*(\/[\w+-]+)*$/);

export function currentZone(): string {
  const entry = entryAt(LOCALTIME);
  const linked = entry?.isSymbolicLink() ? /zoneinfo\/(.+)/.exec(linkTarget(LOCALTIME))?.[1] : undefined;
  const zone = linked ?? (entry ? readSystemFile(NAME_FILE) : "UTC");
  if (zone) return zone;
  throw new ExecutionError(
    `${LOCALTIME} is a copy, and nothing records its zone's name. Use timezone.set_zone.`,
  );
}

async function rulesOf(zone: string): Promise<Buffer | undefined> {
  const path = `${ZONES}/${zone}`;
  const rules = statOf(path)?.isFile() ? await readFile(path) : undefined;
  return rules?.toString("latin1", 0, 4) === "TZif" ? rules : undefined;
}

async function requireRules(zone: string): Promise<Buffer> {
  const rules = await rulesOf(zone);
  if (rules) return rules;
  throw new NotThereError(
    `${ZONES} has no zone '${zone}'. Check its spelling, and that tzdata is installed.`,
    ZONES,
  );
}

/** Zones are compared by their rules, so `UTC` and `Etc/UTC` are one. */
export async function isZone(zone: string): Promise<boolean> {
  const rules = await requireRules(zone);
  const recorded = existsSync(NAME_FILE) ? await rulesOf(readSystemFile(NAME_FILE)) : rules;
  return [await unlessMissing(readFile(LOCALTIME)), recorded].every((other) => other?.equals(rules));
}

/** systemd watches the link, so it needs no word. */
export async function setZone(zone: string): Promise<void> {
  await requireRules(zone);
  const temporary = temporaryBeside(LOCALTIME);
  await symlink(`${ZONES}/${zone}`, temporary);
  await rename(temporary, LOCALTIME);
  if (existsSync(NAME_FILE)) await writeHostFile(NAME_FILE, `${zone}\n`);
}

export async function hardwareClock(): Promise<"UTC" | "localtime"> {
  return (await readLines(ADJTIME))[2]?.trim() === "LOCAL" ? "localtime" : "UTC";
}

export async function setHardwareClock(clock: "UTC" | "localtime", context: ExecutionContext): Promise<void> {
  if (runsSystemd()) {
    await runTool(context, ["timedatectl", "set-local-rtc", String(clock === "localtime")]);
    return;
  }
  const [drift = "0.0 0 0.0", calibrated = "0"] = await readLines(ADJTIME);
  await writeHostFile(ADJTIME, joinLines([drift, calibrated, clock === "UTC" ? "UTC" : "LOCAL"]));
}
