import {
  type ArgumentsOf,
  integer,
  listOf,
  NotThereError,
  oneOf,
  withDefault,
} from "../../execution/index.ts";
import {
  absolutePath,
  joinLines,
  matching,
  readLines,
  statOf,
  writeHostFile,
} from "../../host/files/index.ts";

const FIELDS = ["device", "name", "fstype", "opts", "dump", "pass_num"] as const;
type Field = (typeof FIELDS)[number];
export type FstabEntry = Record<Field, string>;

export const field = matching("one line of text that doesn't begin with a dash", /^[^\s\0#-][^\r\n\0]*$/);
export const optionList = withDefault(listOf(matching("mount options", /^[^\r\n\0]*$/)), ["defaults"]);
export const fstabParams = {
  config: withDefault(absolutePath, "/etc/fstab"),
  match_on: withDefault(listOf(oneOf("auto", ...FIELDS)), ["auto"]),
};
export const zero = withDefault(integer, 0);

/** Splits at commas, but not those in quotes, which an SELinux context may hold. */
export function splitOptions(options: readonly string[]): string[] {
  return (options.join().match(/(?:"[^"]*"|[^,])+/g) ?? ["defaults"]).map((option) => option.trim());
}

/** Undoes the octal escapes of fstab and mountinfo, and the `\ ` by which Salt lets a space be written. */
export function unescapeField(written: string): string {
  return written.replace(/\\([0-3][0-7]{2}| )/g, (_, code: string) =>
    code === " " ? code : String.fromCharCode(Number.parseInt(code, 8)),
  );
}

export function trimSlashes(path: string): string {
  return path.replace(/(?<=.)\/+$/, "");
}

/** `UUID=…` and the like. */
export function isTag(device: string): boolean {
  return /^(PART)?(UUID|LABEL)=/.test(device);
}

function parseEntry(line: string): FstabEntry | undefined {
  const [device = "", name, fstype, opts = "defaults", dump = "0", pass_num = "0"] = line
    .replace(/(^|\s)#.*/s, "")
    .trim()
    .split(/\s+/)
    .map(unescapeField);
  return name && fstype ? { device, name, fstype, opts, dump, pass_num } : undefined;
}

function formatEntry(entry: FstabEntry): string {
  const [device, name, fstype, opts, dump, pass] = FIELDS.map((key) =>
    unescapeField(entry[key]).replaceAll(" ", "\\040").replaceAll("\t", "\\011"),
  );
  return `${device}\t\t${name}\t${fstype}\t${opts}\t${dump} ${pass}`;
}

function agree(left: Partial<FstabEntry> | undefined, right: Partial<FstabEntry>, fields: readonly Field[]) {
  const plain = (value = "") => trimSlashes(unescapeField(value)).replaceAll('"', "");
  return left !== undefined && fields.every((key) => plain(left[key]) === plain(right[key]));
}

export async function readFstab(config: string): Promise<FstabEntry[]> {
  return (await readLines(config)).flatMap((line) => parseEntry(line) ?? []);
}

/** An entry is known by its mount point or, failing that, by a disk that is mounted in only one place. */
function identifyingFields(entry: FstabEntry, present: (FstabEntry | undefined)[]): Field[] {
  if (entry.fstype === "swap") return ["device"];
  const isDisk = isTag(entry.device) || /^\/[^/]/.test(entry.device);
  const isShared = /^(none|btrfs)$/.test(entry.fstype) || /(^|,)r?bind(,|$)/.test(entry.opts);
  const isListed = present.some((other) => agree(other, entry, ["name"]));
  return isDisk && !isShared && !isListed ? ["device"] : ["name"];
}

export type FstabOutcome = "present" | "new" | "change";

export async function setEntry(
  entry: FstabEntry,
  options: ArgumentsOf<typeof fstabParams> & { test: boolean; not_change?: boolean },
): Promise<FstabOutcome> {
  const { config } = options;
  if (!statOf(config)?.isFile())
    throw new NotThereError(`Bad config file "${config}": it must exist.`, config);
  const lines = await readLines(config);
  const present = lines.map(parseEntry);
  const chosen = options.match_on.filter((key) => key !== "auto");
  const fields = chosen.length > 0 ? chosen : identifyingFields(entry, present);
  const places = present.flatMap((other, at) => (agree(other, entry, fields) ? at : []));
  if (places.length > 0 && (options.not_change || places.every((at) => agree(present[at], entry, FIELDS))))
    return "present";
  lines[places[0] ?? lines.length] = formatEntry(entry);
  const kept = lines.filter((_, at) => !places.includes(at, 1));
  if (!options.test) await writeHostFile(config, joinLines(kept));
  return places.length > 0 ? "change" : "new";
}

/** Says whether the mount point had an entry, with this device if one is given. */
export async function removeEntry(
  unwanted: { name: string; device?: string },
  { config, test }: { config: string; test: boolean },
): Promise<boolean> {
  const lines = await readLines(config);
  const fields: Field[] = unwanted.device ? ["name", "device"] : ["name"];
  const kept = lines.filter((line) => !agree(parseEntry(line), unwanted, fields));
  if (kept.length < lines.length && !test) await writeHostFile(config, joinLines(kept));
  return kept.length < lines.length;
}
