import {
  type ArgumentsOf,
  type ExecutionContext,
  ExecutionError,
  INVALID,
  mapping,
  optional,
  parameter,
  text,
} from "../../execution/index.ts";
import { readBounded } from "../../host/files/path-parameters.ts";
import { environmentOf } from "../../host/sources/fetch.ts";
import { type Dict, deepCopy, isDict, pythonStr, type Value } from "../../python/index.ts";
import type { TemplateHost } from "../../template/index.ts";

export const templateParams = {
  template: optional(
    parameter("jinja, the one engine that Brine has", (value) =>
      value === "jinja" || value === false ? value : INVALID,
    ),
  ),
  saltenv: optional(text),
  pillarenv: optional(text),
  pillar: optional(mapping),
};

/** Renders `source` when the call asked for a template. `path` is for relative imports and for errors. */
export async function renderIfAsked(
  source: string,
  path: string,
  options: ArgumentsOf<typeof templateParams>,
  context: ExecutionContext,
  extra: Dict = new Map(),
): Promise<string> {
  if (!options.template) return source;
  const { renderTemplate, TemplateError } = await import("../../template/index.ts");
  const { readRenderSettings } = await import("../../sls/index.ts");
  const { opts } = context;
  const settings = readRenderSettings(new Map(opts).set("jinja_sls_env", opts.get("jinja_env") ?? null));
  const host = await templateHost(options, context, extra);
  try {
    return await renderTemplate(source, path, { ...host, options: settings.template });
  } catch (cause) {
    throw cause instanceof TemplateError ? new ExecutionError(cause.message, { cause }) : cause;
  }
}

export async function readTemplate(localPath: string): Promise<string> {
  const { decodeText } = await import("../../yaml/index.ts");
  return decodeText(await readBounded(localPath));
}

/** What a template sees of this minion. */
export async function templateHost(
  options: Partial<ArgumentsOf<typeof templateParams>>,
  context: ExecutionContext,
  extra: Dict,
): Promise<TemplateHost> {
  const saltenv = environmentOf(options.saltenv, context);
  const pillar = deepCopy(await context.pillar({ pillarenv: options.pillarenv }));
  for (const [key, value] of options.pillar ?? []) pillar.set(key, value);
  const variables = new Map<string, Value>([
    ["grains", deepCopy(context.grains())],
    ["pillar", pillar],
    ["opts", deepCopy(context.opts)],
    ["saltenv", saltenv],
  ]);
  const given = extra.get("context");
  for (const [key, value] of [...extra, ...(isDict(given) ? given : [])])
    variables.set(pythonStr(key), value);
  const inner = context.withPillar(pillar);
  return {
    variables,
    async load(name) {
      const file = await context.files.locate(saltenv, name);
      return file && readTemplate(file.localPath);
    },
    hasFunction: await functionTest(context),
    callFunction: (name, args, kwargs) => inner.call(name, args, kwargs),
  };
}

async function functionTest(context: ExecutionContext): Promise<(name: string) => boolean> {
  const names = await context.call("sys.list_functions");
  return (name) => Array.isArray(names) && names.includes(name);
}
