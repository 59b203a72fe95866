import { connectToParent, onCall } from "../child/index.ts";
import { ExecutionError } from "../execution/index.ts";
import { parseLocation } from "../host/sources/index.ts";
import { expandGlob } from "../modules/common/glob.ts";
import { modules } from "../modules/index.ts";
import { masterHost } from "../orchestration/master-host.ts";
import { askingModules, type RunOnMaster } from "../orchestration/master-modules.ts";
import { encode } from "../protocol/index.ts";
import { type Dict, dict } from "../python/index.ts";
import { createContext, type JobContext } from "../site/index.ts";
import { asSlsError, jobSurroundings, MinionTemplates, type SlsSource } from "../sls/index.ts";
import { actionsIn } from "./actions.ts";
import { type Order, RENDER_LIMIT_MS, type Rendered, renderReactions, runRunner } from "./messages.ts";

/** The events that are done go back after this long, so that a slow file delays no reaction that is ready. */
const ANSWER_AFTER_MS = 100;
const MAX_ACTION_BYTES = 2 * 1024 * 1024;
const MAX_ANSWER_BYTES = 4 * 1024 * 1024;

type Host = Awaited<ReturnType<typeof masterHost>>;

/** The main function of the process that renders reactors. It resolves when its master is gone. */
export async function serveRenderer(): Promise<void> {
  const renders = new Set<AbortController>();
  const run: RunOnMaster = (fun, args, kwargs) => channel.call(runRunner, { fun, args: [...args], kwargs });
  let known: { opts: Buffer; host: Promise<Host> } | undefined;
  const channel = connectToParent([
    onCall(renderReactions, async (order): Promise<Rendered[]> => {
      const opts = Buffer.from(encode(order.opts));
      if (!known?.opts.equals(opts)) known = { opts, host: masterHost(order.opts) };
      const host = await known.host;
      const ending = new AbortController();
      const options = { modules: { ...modules, ...askingModules(run) }, runBuiltinRunner: run };
      const context = createContext(host, { jid: "", signal: ending.signal }, options);
      renders.add(ending);
      try {
        return await renderSome(order, context);
      } finally {
        renders.delete(ending);
        ending.abort();
        context.site.close();
      }
    }),
  ]);
  await channel.closed;
  for (const ending of renders) ending.abort();
}

async function renderSome({ file, events }: Order, context: JobContext): Promise<Rendered[]> {
  const facts = { id: context.id, grains: context.grains(), pillar: dict(), opts: context.opts };
  let templates: MinionTemplates;
  let sources: SlsSource[];
  try {
    templates = new MinionTemplates(
      jobSurroundings(
        () => context,
        () => facts,
      ),
    );
    sources = await readSources(file, templates, context);
  } catch (error) {
    return events.map(() => ({ actions: [], problems: [problemOf(file, error)] }));
  }
  const results: Rendered[] = [];
  const answerAt = performance.now() + ANSWER_AFTER_MS;
  let bytes = 0;
  for (const { tag, data } of events) {
    const rendered = await inTime(renderEvent(sources, dict({ tag, data }), templates));
    if (!rendered) {
      const problem = `${file}: it did not render within ${RENDER_LIMIT_MS / 1000} s. Move slow work into an action`;
      return [...results, { actions: [], problems: [problem] }];
    }
    const { length } = encode(rendered);
    const tooLarge = `${file}: its actions take ${length} bytes, and the limit is ${MAX_ACTION_BYTES}`;
    results.push(length > MAX_ACTION_BYTES ? { actions: [], problems: [tooLarge] } : rendered);
    bytes += length;
    if (performance.now() > answerAt || bytes > MAX_ANSWER_BYTES) break;
  }
  return results;
}

function inTime<Result>(work: Promise<Result>): Promise<Result | undefined> {
  return new Promise((resolve, reject) => {
    const timer = setTimeout(() => resolve(undefined), RENDER_LIMIT_MS);
    work.then(resolve, reject).finally(() => clearTimeout(timer));
  });
}

async function readSources(
  file: string,
  templates: MinionTemplates,
  { files }: JobContext,
): Promise<SlsSource[]> {
  const location = parseLocation(file, "base");
  const isServed = location.kind === "served";
  const saltenv = isServed ? location.saltenv : "base";
  const localPaths = isServed
    ? [(await files.locate(saltenv, location.path))?.localPath ?? []].flat()
    : await expandGlob(location.path);
  if (localPaths.length === 0) throw new ExecutionError("there is no such file. Correct the reactor key");
  return Promise.all(
    localPaths.map(async (localPath) => {
      const path = isServed ? location.path : localPath;
      return { path, localPath, saltenv, sls: "", text: await templates.read(localPath, path) };
    }),
  );
}

async function renderEvent(
  sources: readonly SlsSource[],
  variables: Dict,
  templates: MinionTemplates,
): Promise<Rendered> {
  const rendered: Rendered = { actions: [], problems: [] };
  for (const source of sources) {
    try {
      rendered.actions.push(...actionsIn(await templates.renderGuarded(source, variables)));
    } catch (error) {
      rendered.problems.push(problemOf(source.path, error));
    }
  }
  return rendered;
}

function problemOf(path: string, error: unknown): string {
  const placed = asSlsError(path, error);
  return placed instanceof ExecutionError ? placed.message : `${path}: ${placed}`;
}
