import {
  anyValue,
  defineFunction,
  ExecutionError,
  type ExecutionModule,
  text,
  withDefault,
} from "../../execution/index.ts";
import { readBounded } from "../../host/files/index.ts";
import { fetchSource } from "../../host/sources/index.ts";
import { JsonError, parseJson, traverse } from "../../python/index.ts";
import { loadYaml, YamlError } from "../../yaml/index.ts";

export const functions: ExecutionModule = {
  get: defineFunction({
    doc: "Looks FORMULA:PATH up in salt://FORMULA/defaults.yaml, or else in its defaults.json. They are not templates here.",
    mode: "isolated",
    params: { key: text, default: withDefault(anyValue, "") },
    async run(named, context) {
      const [formula, path] = named.key.split(/:(.*)/s);
      for (const [extension, parse] of [
        ["yaml", loadYaml],
        ["json", parseJson],
      ] as const) {
        const url = `salt://${formula}/defaults.${extension}`;
        const copy = await fetchSource(url, {}, context);
        if (!copy) continue;
        try {
          const defaults = parse((await readBounded(copy)).toString()) ?? new Map();
          const found = path ? traverse(defaults, path) : defaults;
          return found === undefined ? named.default : found;
        } catch (error) {
          if (!(error instanceof YamlError || error instanceof JsonError)) throw error;
          throw new ExecutionError(`${url}: ${error.message}`);
        }
      }
      return path ? named.default : null;
    },
  }),
};
