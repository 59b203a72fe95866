import type { StateContext } from "../../../execution/index.ts";
import {
  type ArgumentsOf,
  ExecutionError,
  listOf,
  optional,
  text,
  withDefault,
} from "../../../execution/index.ts";
import { readBounded } from "../../../host/files/index.ts";
import { resolveSource } from "../../../host/sources/index.ts";
import { toText } from "../../../host/system/index.ts";
import { renderSource, templateEngine, templateParams, templateVariables } from "./templates.ts";

/** How the states that add text to a file name files to take it from. Here Jinja is on by default. */
export const textSourceParams = {
  source: optional(text),
  source_hash: optional(text),
  sources: optional(listOf(text)),
  source_hashes: optional(listOf(text)),
  ...templateParams,
  template: withDefault(templateEngine, true),
};

export async function sourceTexts(
  args: ArgumentsOf<typeof textSourceParams> & { name: string },
  context: StateContext,
): Promise<string[]> {
  if (args.source && args.sources?.length)
    throw new ExecutionError("source and sources are mutually exclusive");
  if (args.source_hash && args.source_hashes?.length) {
    throw new ExecutionError("source_hash and source_hashes are mutually exclusive");
  }
  const texts: string[] = [];
  for (const [at, url] of (args.source ? [args.source] : (args.sources ?? [])).entries()) {
    const hash = args.source_hash ?? args.source_hashes?.[at];
    const source = await resolveSource({ name: args.name, source: [{ source: url, hash }] }, context);
    texts.push(
      args.template
        ? await renderSource(source, templateVariables(args), context)
        : toText(await readBounded(await source.fetch())),
    );
  }
  return texts;
}
