import { refuse } from "../errors.ts";
import { checkTextLength } from "../limits.ts";
import { formatItem } from "../values/format-spec.ts";
import type { Item } from "../values/item.ts";
import { convertedText } from "../values/print.ts";
import { memberOf } from "../values/subscript.ts";

const PIECE = /\{\{|\}\}|\{((?:[^{}!:[]|\[[^\]]*\])*)(?:!([sra]))?(?::((?:[^{}]|\{[^{}]*\})*))?\}|[{}]/g;
const STEP = /\.([^.[]*)|\[([^\]]*)\]/g;

/** Python's `str.format`. */
export function formatFields(text: string, args: readonly Item[], named: ReadonlyMap<Item, Item>): string {
  let automatic = 0;
  let isNumbered = false;
  let length = 0;

  const resolve = (field: string): Item => {
    const name = field.split(/[.[]/, 1)[0] ?? "";
    isNumbered ||= /^\d+$/.test(name);
    let item = /^\d*$/.test(name) ? args[name ? Number(name) : automatic++] : named.get(name);
    if (isNumbered && automatic > 0) refuse("cannot mix numbered and unnumbered fields");
    for (const [, attribute, key = ""] of field.matchAll(STEP)) {
      if (item !== undefined) item = memberOf(item, attribute ?? (/^\d+$/.test(key) ? Number(key) : key));
    }
    return item === undefined ? refuse("has no value for one of the string's fields") : item;
  };

  const expand = (part: string): string =>
    part.replace(PIECE, (whole, field?: string, conversion?: string, spec = "") => {
      if (field === undefined) return whole[1] ?? refuse(`found a single '${whole}' or a malformed field`);
      const item = resolve(field);
      const piece = formatItem(conversion ? convertedText(item, conversion) : item, expand(spec));
      length += piece.length;
      checkTextLength(length);
      return piece;
    });

  return expand(text);
}
