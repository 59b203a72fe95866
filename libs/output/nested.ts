import { isDict, type Value } from "../python/index.ts";
import type { Settings } from "./settings.ts";
import { framedLines, shownName, sortedEntries, textOf } from "./text.ts";

export function formatNested(data: Value, settings: Settings): string {
  return indentedTree(data, settings.width("nested_indent", 0), settings, Boolean(settings.raw("retcode")));
}

export function indentedTree(data: Value, indent: number, { palette }: Settings, failed = false): string {
  const lines: string[] = [];
  const [keyColor, listColor] = failed ? (["red", "red"] as const) : (["cyan", "green"] as const);
  const add = (value: Value, margin: string, bullet: string): void => {
    if (isDict(value)) {
      if (margin) lines.push(margin + palette.paint(keyColor, "----------"));
      for (const [key, item] of sortedEntries(value)) {
        lines.push(`${margin}${palette.paint(keyColor, shownName(key))}:`);
        add(item, `${margin}    `, "");
      }
    } else if (Array.isArray(value)) {
      for (const item of value) {
        if (isDict(item) || Array.isArray(item)) {
          lines.push(margin + palette.paint(listColor, "|_"));
          add(item, `${margin}  `, "");
        } else add(item, margin, "- ");
      }
    } else {
      const isText = typeof value === "string" || value instanceof Uint8Array;
      const start = margin + palette.code(isText ? "green" : "lightYellow");
      const hanging = start + " ".repeat(bullet.length);
      lines.push(...framedLines(textOf(value), hanging, palette.code("end"), start + bullet));
    }
  };
  add(data, " ".repeat(indent), "");
  return lines.join("\n");
}
