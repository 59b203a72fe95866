import { existsSync } from "node:fs";
import { type ExecutionContext, ExecutionError } from "../../execution/index.ts";
import { joinLines, matching, readLines, writeHostFile } from "../../host/files/index.ts";
import { outputLines, runTool, which } from "../../host/system/index.ts";

const GENERATED = "/etc/locale.gen";
const SUPPORTED = "/usr/share/i18n/SUPPORTED";

/** It may be followed by its character map, as in locale.gen. */
export const localeName = matching("a locale, such as en_US.UTF-8", /^\w[\w.@-]*( \w[\w.-]*)?$/);

/** As glibc spells it: `en_US.UTF-8 UTF-8` is `en_US.utf8`. */
function normalized(locale: string): string {
  const [name = ""] = locale.trim().split(/\s/);
  return name.replace(/(?<=\.)[^@]+/, (codeset) => codeset.toLowerCase().replace(/\W/g, ""));
}

export async function availableLocales(context: ExecutionContext): Promise<string[]> {
  return outputLines(await runTool(context, ["locale", "-a"]));
}

export async function isAvailable(locale: string, context: ExecutionContext): Promise<boolean> {
  return (await availableLocales(context)).some((other) => normalized(other) === normalized(locale));
}

export async function generateLocale(locale: string, context: ExecutionContext): Promise<void> {
  const isSame = (line: string) => normalized(line) === normalized(locale);
  const entry = (await readLines(SUPPORTED)).find(isSame) ?? locale;
  const [name = "", charmap = /\.([^@]+)/.exec(name)?.[1]?.replace(/^utf-?8$/i, "UTF-8")] = entry.split(" ");
  const source = name.replace(/\.[^@]+/, "");
  if (!charmap || !existsSync(`/usr/share/i18n/locales/${source}`)) {
    throw new ExecutionError(
      `Failed to generate locale ${locale}: this host has no definition of it. Check its spelling, and install locales or glibc-locale-source.`,
    );
  }
  await runTool(context, ["localedef", "-i", source, "-f", charmap, name]);
  if (!(await isAvailable(locale, context))) throw new ExecutionError(`Failed to generate locale ${locale}`);
  if (!which("locale-gen")) return;
  // The next run of locale-gen drops whatever its list lacks.
  const lines = await readLines(GENERATED);
  if (lines.some(isSame)) return;
  const commented = lines.findIndex((line) => isSame(line.replace(/^\s*#/, "")));
  lines[commented < 0 ? lines.length : commented] = `${name} ${charmap}`;
  await writeHostFile(GENERATED, joinLines(lines));
}

function settingsPath(context: ExecutionContext): string {
  return context.grains().get("os_family") === "Debian" ? "/etc/default/locale" : "/etc/locale.conf";
}

const LANG = /^\s*LANG=["']?([^"'\s]*)/;

export async function systemLocale(context: ExecutionContext): Promise<string> {
  return (await readLines(settingsPath(context))).flatMap((line) => LANG.exec(line)?.[1] ?? []).at(-1) ?? "";
}

/** Generates the locale first if need be, since a `LANG` that the host lacks makes every program complain. */
export async function setSystemLocale(locale: string, context: ExecutionContext): Promise<void> {
  if (!(await isAvailable(locale, context))) await generateLocale(locale, context);
  const path = settingsPath(context);
  const lines = await readLines(path);
  const entry = `LANG=${locale.split(" ")[0]}`;
  const edited = lines.map((line) => (LANG.test(line) ? entry : line));
  await writeHostFile(path, joinLines(edited.includes(entry) ? edited : [...edited, entry]), { mode: 0o644 });
}
