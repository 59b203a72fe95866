import { escapeNonAscii, pythonRepr } from "../../python/index.ts";
import { checkNesting, checkTextLength, spendOnItems, spendOnText } from "../limits.ts";
import { type Item, TemplateObject } from "./item.ts";

/** Python's `str`. */
export function str(item: Item): string {
  if (typeof item === "string") return item;
  return item instanceof TemplateObject && item.text ? item.text() : repr(item);
}

/** Python's `repr`, within the limits on size and depth. */
export function repr(root: Item): string {
  let length = 0;
  const show = (item: Item, depth: number): string => {
    checkNesting(depth);
    spendOnItems(2);
    const inner = (member: Item) => show(member, depth + 1);
    if (Array.isArray(item)) return `[${item.map(inner).join(", ")}]`;
    if (item instanceof Map) {
      return `{${Array.from(item, ([key, member]) => `${inner(key)}: ${inner(member)}`).join(", ")}}`;
    }
    if (item instanceof TemplateObject) return item.repr(inner);
    const text = pythonRepr(item);
    length += text.length;
    checkTextLength(length);
    spendOnText(text.length);
    return text;
  };
  return show(root, 0);
}

const ENTITIES: Record<string, string> = {
  "&": "&amp;",
  "<": "&lt;",
  ">": "&gt;",
  "'": "&#39;",
  '"': "&#34;",
};

export function escapeHtml(item: Item): string {
  return str(item).replace(/[&<>'"]/g, (character) => ENTITIES[character] ?? character);
}

/** The `s`, `r` and `a` conversions of Python's formats. */
export function convertedText(item: Item, conversion: string): string {
  if (conversion === "s") return str(item);
  return conversion === "r" ? repr(item) : escapeNonAscii(repr(item));
}
