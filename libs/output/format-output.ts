import { fromPlain, type Value } from "../python/index.ts";
import { formatHighstate } from "./highstate.ts";
import { formatNested } from "./nested.ts";
import { printableLine } from "./printable.ts";
import { OutputError, type OutputOptions, Settings, ShapeMismatch } from "./settings.ts";
import {
  formatJson,
  formatKeys,
  formatNoReturn,
  formatPprint,
  formatTxt,
  formatValuesOnly,
  formatYaml,
} from "./simple.ts";
import { formatTable } from "./table.ts";
import { shown } from "./text.ts";

const FORMATTERS = {
  highstate: formatHighstate,
  json: formatJson,
  key: formatKeys,
  nested: formatNested,
  newline_values_only: formatValuesOnly,
  no_return: formatNoReturn,
  pprint: formatPprint,
  quiet: () => "",
  raw: shown,
  table: formatTable,
  text: formatTxt,
  txt: formatTxt,
  yaml: formatYaml,
} satisfies Record<string, (data: Value, settings: Settings) => string>;

export type Outputter = keyof typeof FORMATTERS;

export const OUTPUTTERS = Object.keys(FORMATTERS) as readonly Outputter[];

/** Levels that a command may wrap around a return which is itself as deep as a value can be. */
export const WRAPPING_LEVELS = 8;

export function isOutputter(name: string): name is Outputter {
  return Object.hasOwn(FORMATTERS, name);
}

/**
 * The text that a command prints, without a final newline. Nothing in `data` can control a terminal.
 *
 * @example formatOutput({ web1: true }, "nested") // "web1:\n    True"
 */
export function formatOutput(data: unknown, outputter: string, options: OutputOptions = {}): string {
  if (!isOutputter(outputter)) {
    throw new OutputError(
      `The outputter "${printableLine(String(outputter))}" is not supported. Use one of: ${OUTPUTTERS.join(", ")}.`,
    );
  }
  const value = fromPlain(data, -WRAPPING_LEVELS);
  const settings = new Settings(options);
  try {
    return FORMATTERS[outputter](value, settings).trimEnd();
  } catch (error) {
    if (error instanceof ShapeMismatch) return formatNested(value, settings).trimEnd();
    throw error;
  }
}
