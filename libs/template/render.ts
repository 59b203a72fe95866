import { TemplateError } from "./errors.ts";
import type { TemplateHost } from "./host.ts";

export function renderTemplateSync(source: string, path: string, _host: TemplateHost): string {
  if (/\{[{%#]/.test(source)) throw new TemplateError(path, 1, "Jinja tags are not supported yet.");
  return source;
}

export async function renderTemplate(source: string, path: string, host: TemplateHost): Promise<string> {
  return renderTemplateSync(source, path, host);
}
