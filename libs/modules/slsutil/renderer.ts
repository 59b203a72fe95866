import { InvalidArgumentsError, optional, text, withDefault } from "../../execution/index.ts";

/** Of `slsutil.renderer`, on a minion and in pillar alike. */
export const rendererParams = {
  path: optional(text),
  string: optional(text),
  default_renderer: withDefault(text, "jinja|yaml"),
};

/** What to render when no `path` is given. */
export function inlineSource(string: string | undefined): { path: string; text: string } {
  if (!string) throw new InvalidArgumentsError("give either 'path' or 'string'");
  return { path: "<string>", text: string };
}
