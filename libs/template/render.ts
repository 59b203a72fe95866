import { compileCached } from "./cache.ts";
import { Fault } from "./errors.ts";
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
      (page) => page.text() + (source.endsWith("\n") ? "\n" : ""),
    ),
  );
}

/** Renders for a host that gives no promises. `path` is the template's own, from the root. */
export function renderTemplateSync(source: string, path: string, host: TemplateHost): string {
  const run = new Rendering(host, path, compileCached);
  try {
    const result = start(run, source, path);
    if (!(result instanceof Pending)) return result;
    result.promise.catch(() => undefined);
    throw run.locate(new Fault("this call has to wait for its result, which is not possible here"));
  } finally {
    run.finish();
  }
}

/** Renders for a host whose functions and loads may give promises. */
export async function renderTemplate(source: string, path: string, host: TemplateHost): Promise<string> {
  const run = new Rendering(host, path, compileCached);
  try {
    let result = start(run, source, path);
    while (result instanceof Pending) {
      const pending = result;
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
