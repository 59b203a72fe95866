import {
  anyValue,
  type ExecutionModule,
  listOf,
  optional,
  query,
  text,
  withDefault,
} from "../../execution/index.ts";
import { dict } from "../../python/index.ts";

const fallback = withDefault(anyValue, "");
const variable = (name: string) => (Object.hasOwn(process.env, name) ? process.env[name] : undefined);

export const functions: ExecutionModule = {
  get: query(
    "Returns one of the minion's environment variables.",
    { key: text, default: fallback },
    (named) => variable(named.key) ?? named.default,
  ),
  item: query(
    "Returns some of the minion's environment variables, by name.",
    { keys: listOf(text), default: fallback },
    (named) => new Map(named.keys.map((key) => [key, variable(key) ?? named.default])),
  ),
  items: query("Returns all of the minion's environment variables.", {}, () => dict({ ...process.env })),
  has_value: query(
    "Returns whether a variable is set, and to this value if one is given.",
    { key: text, value: optional(text) },
    ({ key, value }) => (value === undefined ? variable(key) !== undefined : variable(key) === value),
  ),
};
