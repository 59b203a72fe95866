import {
  dumpJson,
  isOrdered,
  JsonError,
  parseJson,
  prettyPrint,
  pythonStr,
  type Value,
} from "../../python/index.ts";
import { dumpYaml, loadYaml, YamlError, yamlDquote, yamlEncode, yamlSquote } from "../../yaml/index.ts";
import { refuse } from "../errors.ts";
import { checkClock, spendOnItems } from "../limits.ts";
import { type Builtin, type Builtins, plain, takes } from "../values/builtin.ts";
import { asInteger, asMapping, asText, isIterable, iterate, wrongType } from "../values/coerce.ts";
import { toValue } from "../values/export.ts";
import { type Item, TemplateObject, truth, Undefined } from "../values/item.ts";
import { repr, str } from "../values/print.ts";

const MAX_INDENT = 64;

function indentOf(indent: Item): number | null {
  if (indent === null) return null;
  return asInteger(indent) > MAX_INDENT
    ? refuse(`has a limit of ${MAX_INDENT} on 'indent'`)
    : asInteger(indent);
}

function toYaml(item: Item, flowStyle: Item = true): string {
  if (item instanceof Undefined) return "NULL";
  const text = dumpYaml(toValue(item, true), {
    flowStyle: flowStyle === null ? null : truth(flowStyle),
    allowUnicode: true,
    sortKeys: (dict) => !isOrdered(dict),
  });
  return text.trim().replace(/\n\.\.\.$/, "");
}

function toJson(
  item: Item,
  indent: Item = null,
  sortKeys: Item = false,
  ascii: Item = true,
  marks: Item = null,
): string {
  const [comma = "", colon = ""] = iterate(marks ?? []).map(asText);
  const text = dumpJson(toValue(item), {
    indent: indentOf(indent),
    sortKeys: truth(sortKeys),
    ensureAscii: truth(ascii),
    separators: marks === null ? undefined : [comma, colon],
  });
  return text.replace(/[<>&']/g, (character) => `\\u00${character.charCodeAt(0).toString(16)}`);
}

/** An imported template stands for its text. */
function loaded(item: Item): Item {
  return item instanceof TemplateObject && item.text ? item.text() : item;
}

function loader(format: string, parse: (text: string) => Value): Builtin {
  return plain((item) => {
    const text = asText(loaded(item));
    spendOnItems(text.length / 4);
    checkClock();
    try {
      return parse(text);
    } catch (error) {
      if (!(error instanceof YamlError || error instanceof JsonError)) throw error;
      const file = item instanceof TemplateObject && "path" in item ? item.path : "its text";
      return refuse(`found invalid ${format} at line ${error.line} of ${file}: ${error.reason}`);
    }
  });
}

function pretty(item: Item): string {
  const text = repr(item);
  // The layout knows only lists and dicts, so a short tuple or set is better left as it prints.
  return item instanceof TemplateObject && text.length <= 80 ? text : prettyPrint(toValue(item));
}

function escapeXml(value: Value): string {
  const names: Record<string, string> = { "&": "amp", "<": "lt", ">": "gt", '"': "quot" };
  return pythonStr(value).replace(/[&<>"]/g, (character) => `&${names[character]};`);
}

/** A list repeats its tag. In a dict, scalars become attributes, and the rest child elements. */
function xmlElements(tag: Value, content: Value, margin: string): string {
  if (Array.isArray(content)) return content.map((each) => xmlElements(tag, each, margin)).join("");
  const nameOf = (key: Value) =>
    /^[\p{L}_][\p{L}\d_.:-]*$/u.test(asText(key)) ? key : refuse("was given a key that is no XML name");
  const start = `${margin}<${nameOf(tag)}`;
  if (!(content instanceof Map))
    return content === "" ? `${start}/>\n` : `${start}>${escapeXml(content)}</${tag}>\n`;
  let [attributes, children] = ["", ""];
  for (const [key, value] of content) {
    if (Array.isArray(value) || value instanceof Map) children += xmlElements(key, value, `${margin} `);
    else attributes += ` ${nameOf(key)}="${escapeXml(value)}"`;
  }
  return children ? `${start}${attributes}>\n${children}${margin}</${tag}>\n` : `${start}${attributes}/>\n`;
}

function toXml(item: Item): string {
  const [root, ...others] = asMapping(item);
  if (!root || others.length > 0) return refuse("needs a dict with one key, the root element");
  return `<?xml version="1.0" ?>\n${xmlElements(toValue(root[0]), toValue(root[1]), "")}`;
}

export const SERIALIZER_FILTERS: Builtins = {
  dict_to_sls_yaml_params: takes("flow_style?", (mapping, flowStyle = false) =>
    toYaml(
      [...asMapping(mapping)].map((entry) => new Map([entry])),
      flowStyle,
    ),
  ),
  json: takes("sort_keys? indent?", (item, sortKeys = true, indent = null) =>
    dumpJson(toValue(item), { sortKeys: truth(sortKeys), indent: indentOf(indent), ensureAscii: false }),
  ),
  load_json: loader("JSON", parseJson),
  load_text: plain(loaded),
  load_yaml: loader("YAML", loadYaml),
  pprint: plain(pretty),
  python: plain(pretty),
  tojson: takes("indent? sort_keys? ensure_ascii? separators?", toJson),
  xml: plain(toXml),
  yaml: takes("flow_style?", toYaml),
  yaml_dquote: plain((item) => yamlDquote(str(item))),
  yaml_encode: plain((item) =>
    typeof item === "string" || item instanceof Uint8Array || !isIterable(item)
      ? yamlEncode(toValue(item))
      : wrongType(item, "a scalar"),
  ),
  yaml_squote: plain((item) => yamlSquote(str(item))),
};
