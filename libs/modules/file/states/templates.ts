import { isUtf8 } from "node:buffer";
import type { StateContext } from "../../../execution/index.ts";
import {
  type ArgumentsOf,
  ExecutionError,
  INVALID,
  mapping,
  optional,
  parameter,
} from "../../../execution/index.ts";
import { readTemplate } from "../../../host/files/index.ts";
import type { Source } from "../../../host/sources/index.ts";
import { type Dict, dict, isTruthy, type Value } from "../../../python/index.ts";

/** Whether to render; `None` and `False` say no. */
export const templateEngine = parameter("jinja, the only supported template engine", (value) => {
  if (value === "jinja") return true;
  return isTruthy(value) ? INVALID : false;
});

export const templateParams = {
  template: optional(templateEngine),
  context: optional(mapping),
  defaults: optional(mapping),
};

export type TemplateArguments = ArgumentsOf<typeof templateParams>;

export function templateVariables(
  args: TemplateArguments,
  builtIn: Record<string, Value | undefined> = {},
  extras: Dict = new Map(),
): Dict {
  return new Map([...dict(builtIn), ...extras, ...(args.defaults ?? []), ...(args.context ?? [])]);
}

export async function renderSource(source: Source, variables: Dict, context: StateContext): Promise<string> {
  const { location } = source;
  const bytes = await readTemplate(await source.fetch());
  if (!isUtf8(bytes))
    throw new ExecutionError(`${location.shown} is not UTF-8 text, so it can't be a template`);
  const saltenv = location.kind === "served" ? location.saltenv : undefined;
  return context.renderTemplate(bytes.toString(), location.path, variables, saltenv);
}
