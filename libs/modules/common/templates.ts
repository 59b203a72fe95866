import {
  type ArgumentsOf,
  type ExecutionContext,
  INVALID,
  mapping,
  needing,
  optional,
  overridePillar,
  parameter,
  text,
} from "../../execution/index.ts";
import { environmentOf } from "../../host/sources/index.ts";
import { copyKeepingAliases, type Dict, isDict } from "../../python/index.ts";
import type { MinionTemplates } from "../../sls/index.ts";

const engine = parameter("jinja, the one engine that Brine has", (value) =>
  value === "jinja" || value === false ? value : INVALID,
);

export const templateParams = {
  template: needing(["ownProcess", "masterSettings"], optional(engine)),
  saltenv: optional(text),
  pillarenv: optional(text),
  pillar: optional(mapping),
};

type TemplateArguments = ArgumentsOf<typeof templateParams>;

/** Renders `source` when the call asked for a template. `path` is for relative imports and for errors. */
export async function renderIfAsked(
  source: string,
  path: string,
  options: TemplateArguments,
  context: ExecutionContext,
  keywords: Dict = new Map(),
): Promise<string> {
  if (!options.template) return source;
  const templates = await openTemplates(context, options);
  return templates.renderText(source, path, environmentOf(options.saltenv, context), variablesOf(keywords));
}

/** The renderer is loaded only here, so that the daemon never holds it. */
export async function openTemplates(
  minion: ExecutionContext,
  { pillarenv, pillar: override }: Partial<TemplateArguments> = {},
): Promise<MinionTemplates> {
  const sls = await import("../../sls/index.ts");
  const pillar = overridePillar(await minion.pillar({ pillarenv }), override, minion.opts);
  const [grains, opts] = [copyKeepingAliases(minion.grains()), copyKeepingAliases(minion.opts)];
  const context = minion.withPillar(pillar);
  const facts = { id: minion.id, grains, pillar, opts };
  return new sls.MinionTemplates(
    sls.jobSurroundings(
      () => context,
      () => facts,
    ),
  );
}

/** A call's further keywords are variables, and so are the entries of its `context=`. */
export function variablesOf(keywords: Dict): Dict {
  const given = keywords.get("context");
  return new Map([...keywords, ...(isDict(given) ? given : [])]);
}
