import { fromPlain, type Value } from "../../../libs/python/index.ts";
import { renderTemplate, TemplateError, type TemplateHost } from "../../../libs/template/index.ts";

export interface Setup extends Partial<Omit<TemplateHost, "variables">> {
  variables?: Record<string, unknown>;
  files?: Record<string, string>;
  functions?: Record<string, (...args: Value[]) => Value | Promise<Value>>;
}

export function hostWith({
  variables = {},
  files = {},
  functions = {},
  ...overrides
}: Setup = {}): TemplateHost {
  return {
    variables: new Map(Object.entries(variables).map(([name, data]) => [name, fromPlain(data)])),
    load: (path) => (Object.hasOwn(files, path) ? files[path] : undefined),
    hasFunction: (name) => Object.hasOwn(functions, name),
    callFunction: (name, args) => functions[name]?.(...args) ?? null,
    ...overrides,
  };
}

export function render(source: string, setup?: Setup): string {
  return renderTemplate(source, "app/init.sls", hostWith(setup));
}

export function failureOf(source: string, setup?: Setup): TemplateError {
  try {
    render(source, setup);
  } catch (error) {
    if (error instanceof TemplateError) return error;
    throw error;
  }
  throw new Error("The template rendered without an error.");
}
