import { posix } from "node:path";
import { fail } from "../errors.ts";
import { MAX_CALL_DEPTH } from "../limits.ts";
import { after, type Eventual, firstResult } from "../pending.ts";
import { sequenceOf } from "../values/coerce.ts";
import { defined, type Item, kindOf, TemplateObject } from "../values/item.ts";
import type { Rendering } from "./rendering.ts";
import { type CompiledTemplate, type Executor, type LoadedTemplate, Output, Page, Scope } from "./scope.ts";

/** A rendered template: its text, and the variables and macros that it defined. */
export class TemplateModule extends TemplateObject {
  readonly typeName = "TemplateModule";
  readonly #page: Page;
  readonly #body: string;

  constructor(page: Page, body: string) {
    super();
    this.#page = page;
    this.#body = body;
  }

  override attribute(name: string): Item | undefined {
    return name.startsWith("_") || this.#page.importedNames.has(name)
      ? undefined
      : this.#page.variables.get(name);
  }

  get path(): string | undefined {
    return this.#page.lineage[0]?.path;
  }

  override text(): string {
    return this.#body;
  }
}

export function capture(body: Executor, scope: Scope): Eventual<string> {
  const output = new Output(scope.page.run);
  return after(body(scope, output), () => output.finish());
}

export function renderPage(
  run: Rendering<CompiledTemplate>,
  template: LoadedTemplate,
  outer?: Scope,
): Eventual<TemplateModule> {
  const page = new Page(run, outer);
  const output = new Output(run);
  page.lineage.push(template);
  const rendered = run.descend(() =>
    firstResult(page.lineage, ({ body, path }, level) => {
      if (level > MAX_CALL_DEPTH) fail("recursion: templates extend each other in a circle");
      output.isMuted = false;
      return body(page.topScope(path), output);
    }),
  );
  return after(rendered, () => new TemplateModule(page, output.finish()));
}

export interface FoundTemplate {
  template: LoadedTemplate;
  /** `tplfile`, `tpldir` and `tpldot`, as the template sees them without context. */
  location: Map<string, Item>;
}

/** Finds a template by its name, or the first that exists of a list of names. */
export function findTemplate(scope: Scope, names: Item): Eventual<FoundTemplate | undefined> {
  const { run } = scope.page;
  return firstResult(sequenceOf(names) ?? [names], (name) => {
    if (typeof name !== "string")
      return fail(`a template's name must be a string, not '${kindOf(defined(name))}'`);
    const isRelative = /^\.\.?(\/|$)/.test(name);
    const ownFolder = posix.dirname(scope.file);
    const saltFolder = run.lastFolder ?? String(run.host.variables.get("tpldir") ?? ownFolder);
    // Salt resolves against its `tpldir` only, so trees that rely on that are still served.
    const candidates = name.startsWith("/")
      ? (run.host.roots?.() ?? []).map((root) => posix.relative(root, name))
      : (isRelative ? [...new Set([ownFolder, saltFolder])] : ["."]).map((folder) =>
          posix.join(folder, name),
        );
    const paths = candidates.filter((path) => !/^\.\.(\/|$)/.test(path));
    if (paths.length === 0)
      fail("the template's path leaves the root; keep imports and includes inside the roots");
    return after(
      firstResult(paths, (path) => loadTemplate(run, path)),
      (template) => {
        if (!template) return undefined;
        const folder = isRelative ? saltFolder : posix.dirname(template.path);
        run.lastFolder = folder;
        const tpldot = folder === "." ? "" : folder.replaceAll("/", ".");
        return { template, location: new Map(Object.entries({ tplfile: name, tpldir: folder, tpldot })) };
      },
    );
  });
}

function loadTemplate(run: Rendering<CompiledTemplate>, path: string): Eventual<LoadedTemplate | undefined> {
  return (
    run.templates.get(path) ??
    after(
      run.ask("loading a template", () => run.host.load(path)),
      (source) => {
        if (source !== undefined) run.templates.set(path, run.compile(source, path));
        return run.templates.get(path);
      },
    )
  );
}

/** A template imported without context is rendered once in a render, so importers share its lists and dicts. */
const imported = new WeakMap<LoadedTemplate, TemplateModule>();

export function moduleOf(scope: Scope, found: FoundTemplate, withContext: boolean): Eventual<TemplateModule> {
  const { run } = scope.page;
  const { template, location } = found;
  if (withContext) return renderPage(run, template, scope);
  return (
    imported.get(template) ??
    after(renderPage(run, template, new Scope(scope.page, template.path, undefined, location)), (module) => {
      imported.set(template, module);
      return module;
    })
  );
}
