import { type Event, parseEvents, YAMLException } from "js-yaml";
import type { Value } from "../python/index.ts";
import { construct, type LoadOptions, MAX_DEPTH, TOO_DEEP } from "./construct.ts";
import { relax } from "./relax.ts";
import { readTextFile } from "./text-file.ts";
import { YamlError } from "./yaml-error.ts";

/** js-yaml reads the colon of `*name: value` as part of the name, without an error. */
const ALIAS_AS_KEY = /\*[\w-]+:\s/;

/** Reads one document in Salt's dialect: `loadYaml("mode: 0644")` is `{mode: 644}`. */
export function loadYaml(text: string, options: LoadOptions = {}): Value {
  const unmarked = text.startsWith("\ufeff") ? text.slice(1) : text;
  const source = unmarked.includes("\r") ? unmarked.replace(/\r\n?/g, "\n") : unmarked;
  if (!ALIAS_AS_KEY.test(source)) {
    const events = parse(source);
    if (Array.isArray(events)) return construct(source, events, options);
  }
  return loadRelaxed(source, options);
}

export function loadYamlFile(path: string): Value {
  try {
    return loadYaml(readTextFile(path));
  } catch (error) {
    throw error instanceof YamlError ? new YamlError(error.reason, error.line, error.column, path) : error;
  }
}

function loadRelaxed(source: string, options: LoadOptions): Value {
  const relaxed = relax(source);
  try {
    const events = parse(relaxed);
    if (Array.isArray(events)) return construct(relaxed, events, options);
    const offset = events.mark?.position ?? 0;
    throw YamlError.at(relaxed, offset, explain(events.reason, relaxed, offset));
  } catch (error) {
    if (!(error instanceof YamlError)) throw error;
    const width = (text: string) => text.split("\n", error.line)[error.line - 1]?.length ?? 0;
    throw new YamlError(error.reason, error.line, Math.max(1, error.column - width(relaxed) + width(source)));
  }
}

function parse(source: string): Event[] | YAMLException {
  try {
    return parseEvents(source, { maxDepth: MAX_DEPTH });
  } catch (error) {
    if (error instanceof YAMLException) return error;
    throw error;
  }
}

/** Rewords the parser's reason where it would quote the document or hide the cause. */
function explain(reason: string, source: string, offset: number): string {
  const line = source.slice(source.lastIndexOf("\n", offset - 1) + 1, offset + 1);
  if (reason.includes("maxDepth")) return TOO_DEEP;
  if (/^ *\t/.test(line) || reason.startsWith("tab "))
    return "tabs can't indent YAML; replace them with spaces";
  if (source.startsWith("```", offset)) return "found a Markdown code fence; remove the ``` lines";
  // A key followed by such a space reads as text, so the parser often stops only on the next line.
  if (/(?:^|[:-]) *\xa0/m.test(source.slice(0, offset).split("\n").slice(-2).join("\n"))) {
    return "this line or the one before has a no-break space (U+00A0); replace it with a plain space";
  }
  if (/\btag\b/i.test(reason)) return "this tag is malformed; if it is text that starts with '!', quote it";
  if (reason.startsWith("bad indentation")) {
    return `${reason}; line it up with its neighbours, and quote any value that holds ': ' or starts with a symbol`;
  }
  return reason;
}
