import {
  action,
  anyValue,
  type ExecutionModule,
  optional,
  parameter,
  query,
  text,
} from "../../execution/index.ts";
import { readLines } from "../../host/files/index.ts";
import { outputLines, runTool, tryTool } from "../../host/system/index.ts";
import { applyAsFunction } from "../common/apply-state.ts";
import { assign, defaultConfig, parameterName as name, setting, states } from "./states.ts";

const configFile = optional(
  parameter("a path", (value) => (value === false ? undefined : text.convert(value))),
);

export const functions: ExecutionModule = {
  default_config: query("Returns the file in which values are saved by default.", {}, defaultConfig),
  get: query("Returns a kernel parameter's value.", { name }, async (named, context) =>
    (await runTool(context, ["sysctl", "-n", named.name])).trimEnd(),
  ),
  show: action(
    "Returns all kernel parameters, or those that a file sets.",
    { config_file: configFile },
    async ({ config_file }, context) => {
      const lines = config_file
        ? await readLines(config_file)
        : outputLines((await tryTool(context, ["sysctl", "-a"])).stdout);
      const pairs = lines.flatMap((line) => [...line.matchAll(/^\s*([^\s#;=][^=]*)=(.*)/g)]);
      return new Map(pairs.map(([, key = "", value = ""]) => [key.trim(), value.trim()]));
    },
  ),
  assign: action(
    "Sets a kernel parameter until the next boot.",
    { name, value: setting },
    async (named, context) => {
      await assign(named.name, named.value.line, context);
      return new Map([[named.name, named.value.line]]);
    },
  ),
  persist: action(
    "Sets a kernel parameter and saves it. Returns 'Updated' or 'Already set'.",
    { name, value: anyValue, config: optional(text) },
    async (named, context) =>
      (await applyAsFunction(states.present, named, context)).changes ? "Updated" : "Already set",
  ),
};
