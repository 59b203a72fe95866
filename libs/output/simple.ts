import { isDict, type Value } from "../python/index.ts";
import { dumpJson } from "../python/value/json.ts";
import { prettyPrint } from "../python/value/pretty-print.ts";
import { dumpYaml } from "../yaml/index.ts";
import type { Color } from "./colors.ts";
import { isPrintable, printableJson } from "./printable.ts";
import { type Settings, ShapeMismatch } from "./settings.ts";
import { framedLines, shown, shownName, sortedEntries, sortedValues, textOf } from "./text.ts";

export function formatJson(data: Value, settings: Settings): string {
  const indent = settings.indent() ?? 4;
  const layout = indent === "pretty" ? { indent: 4, sortKeys: true } : indent === "compact" ? {} : { indent };
  return printableJson(dumpJson(data, { ensureAscii: false, strict: true, ...layout }));
}

export function formatYaml(data: Value, settings: Settings): string {
  const indent = settings.indent();
  const layout = {
    flowStyle: indent === "compact",
    sortKeys: true,
    ...(typeof indent === "number" && { indent }),
  };
  const text = dumpYaml(data, { ...layout, allowUnicode: true });
  // YAML counts bidi overrides as printable, and escapes them only along with all that isn't ASCII.
  return isPrintable(text) ? text : dumpYaml(data, { ...layout, allowUnicode: false });
}

export function formatPprint(data: Value, settings: Settings): string {
  const indent = settings.indent();
  if (typeof indent === "number" && indent !== 1)
    settings.refuse("output_indent", "1 for the pprint outputter");
  return prettyPrint(data);
}

export function formatTxt(data: Value): string {
  if (!isDict(data)) return typeof data === "string" ? shown(data) : prettyPrint(data);
  return [...data].flatMap(([key, value]) => framedLines(textOf(value), `${shownName(key)}: `)).join("\n");
}

export function formatValuesOnly(data: Value): string {
  if (!isDict(data)) throw new ShapeMismatch();
  return [...data.values()].flat().map(shown).join("\n");
}

export function formatNoReturn(data: Value, { palette }: Settings): string {
  const lines = (value: Value, margin: string): string[] => {
    if (typeof value === "string")
      return framedLines(`${value}\n`, palette.code("red") + margin, palette.code("end"));
    if (!isDict(value)) return [];
    return sortedEntries(value).flatMap(([key, item]) => [
      `${palette.paint("cyan", margin + shownName(key))}:`,
      ...lines(item, `${margin}    `),
    ]);
  };
  return lines(data, "").join("\n");
}

const KEY_SECTIONS: Record<string, [title: string, titleColor: Color, color: Color]> = {
  local: ["Local", "lightMagenta", "magenta"],
  minions: ["Accepted", "lightGreen", "green"],
  minions_denied: ["Denied", "lightMagenta", "magenta"],
  minions_pre: ["Unaccepted", "lightRed", "red"],
  minions_rejected: ["Rejected", "lightBlue", "blue"],
};

export function formatKeys(data: Value, { palette }: Settings): string {
  if (!isDict(data)) throw new ShapeMismatch();
  const sections = sortedEntries(data).flatMap(([status, keys]) => {
    const section = KEY_SECTIONS[textOf(status)];
    if (!Array.isArray(section) || !(isDict(keys) || Array.isArray(keys))) throw new ShapeMismatch();
    const [title, titleColor, color] = section;
    const entries = isDict(keys)
      ? sortedEntries(keys).map(([id, key]) => `${shownName(id)}:  ${shown(key)}`)
      : sortedValues(keys).map(shownName);
    return [
      palette.paint(titleColor, `${title} Keys:`),
      ...entries.map((entry) => palette.paint(color, entry)),
    ];
  });
  return sections.join("\n");
}
