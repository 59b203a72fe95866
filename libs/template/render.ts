import { compileCached } from "./cache.ts";
import type { TemplateHost } from "./host.ts";
import { after, type Eventual, Pending } from "./pending.ts";
import { renderPage } from "./runtime/modules.ts";
import { Rendering } from "./runtime/rendering.ts";
import type { CompiledTemplate } from "./runtime/scope.ts";

function start(run: Rendering<CompiledTemplate>, source: string, path: string): Eventual<string> {
  return run.proceed(() =>
    // Jinja drops a template's final newline, and Salt puts it back for the outermost one.
    after(
      renderPage(run, run.compile(source, path)),
      (page) => (run.host.guard?.shield(page.text()) ?? page.text()) + (source.endsWith("\n") ? "\n" : ""),
    ),
  );
}

/** Gives a promise only once the host has. `path` is the template's own, from the root. */
export function renderTemplate(source: string, path: string, host: TemplateHost): string | Promise<string> {
  const run = new Rendering(host, path, compileCached);
  let result: Eventual<string> | undefined;
  try {
    result = start(run, source, path);
    return result instanceof Pending ? carryOn(run, result) : result;
  } finally {
    if (!(result instanceof Pending)) run.finish();
  }
}

async function carryOn(run: Rendering<CompiledTemplate>, first: Pending<string>): Promise<string> {
  try {
    let result: Eventual<string> = first;
    while (result instanceof Pending) {
      const pending: Pending<string> = result;
      const settled = await pending.promise;
      result = run.proceed(() => pending.resume(settled));
    }
    return result;
  } catch (error) {
    throw run.locate(error);
  } finally {
    run.finish();
  }
}
