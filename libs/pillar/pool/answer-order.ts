import { ExecutionError } from "../../execution/index.ts";
import { encode } from "../../protocol/index.ts";
import type { Dict } from "../../python/index.ts";
import { TimeLimitError, withTimeLimit } from "../../python/index.ts";
import { decryptedIn } from "../../secrets/rules.ts";
import { type SlsCache, SlsError } from "../../sls/index.ts";
import { compile, showTop } from "../compile.ts";
import { explainKey } from "../explain.ts";
import type { CompileContext, Rendered } from "../renderer.ts";
import type { PillarTree } from "../tree.ts";
import { type Answer, emptyAnswer, type Failure, type Order, type Restriction } from "./messages.ts";
import { type Entry, unpackGrains } from "./shared-grains.ts";

interface Workshop {
  readonly cache: SlsCache;
  readonly functions: CompileContext["functions"];
  readonly site: CompileContext["site"];
  readonly restrictions: ReadonlyMap<string, Restriction>;
  readonly commonGrains: readonly Entry[];
  readonly logsDebug: boolean;
  /** The files whose time the pool has been told in this batch. */
  readonly timed: Set<string>;
  /** Throws when the configuration is unusable. */
  openTree(): PillarTree;
  announce(file: string): void;
  /** Called before Python, a command or a runner is asked. */
  beforeWaiting(): void;
}

/** A failure at a limit that cost less than this is cheap enough to repeat for every minion. */
const RUNAWAY_MS = 20;
const MAX_STARVED_TRIES = 4;

/** Runs in the worker. */
export async function answerOrder(order: Order, workshop: Workshop): Promise<Answer> {
  const answer = emptyAnswer();
  const probed = new Map<string, string>();
  let fileStartedAt = performance.now();
  try {
    const tree = workshop.openTree();
    const context: CompileContext = {
      tree,
      cache: workshop.cache,
      functions: workshop.functions,
      site: workshop.site,
      onVolatile() {
        answer.isVolatile = true;
        workshop.beforeWaiting();
      },
      log: {
        debug: (message) => workshop.logsDebug && answer.logLines.push(["debug", message]),
        warn: (message) => answer.logLines.push(["warn", message]),
      },
      warn: (message) => answer.warnings.push(message),
      onProbe(path, kind) {
        if (tree.covers(path) || probed.get(path) === kind) return;
        probed.set(path, kind);
        answer.probes.push([path, kind]);
      },
      supervise(file, render) {
        if (order.announces) workshop.announce(file);
        fileStartedAt = performance.now();
        const restriction = workshop.restrictions.get(file);
        const rendered = restriction ? renderRestricted(file, restriction, render) : render();
        if (!workshop.timed.has(file)) answer.renderMs.push([file, performance.now() - fileStartedAt]);
        workshop.timed.add(file);
        return rendered;
      },
    };
    const plains = new Set<Buffer>();
    workshop.cache.gpg.onPlain = (plain) => plains.add(plain);
    const result = await resultOf(order, unpackGrains(order.grains, workshop.commonGrains), context);
    if (plains.size > 0) answer.decrypted = decryptedIn(result, plains);
    for (const entry of result) answer.entries.push(encode(entry));
    return answer;
  } catch (error) {
    if (!(error instanceof ExecutionError)) throw error;
    // No edit of the trees need follow a source's recovery, so its failure must not get a file barred.
    return {
      ...answer,
      failure: failureOf(error, answer.isVolatile ? 0 : performance.now() - fileStartedAt),
    };
  }
}

async function resultOf(
  { question, id, pillarenv }: Order,
  grains: Dict,
  context: CompileContext,
): Promise<Dict> {
  const request = { id, grains, pillarenv };
  if (question.kind === "top") return showTop(request, context);
  const compiled = await compile(request, context);
  return question.kind === "pillar"
    ? compiled.pillar
    : explainKey(compiled, question.key, context.tree.settings);
}

function renderRestricted(
  file: string,
  { limitMs, firstReason }: Restriction,
  render: () => Rendered,
): Rendered {
  const refuse = (outcome: string) =>
    new SlsError(
      file,
      undefined,
      `${outcome}, because it ran into a limit for other minions: ${firstReason}`,
    );
  if (limitMs === 0) throw refuse("it was not tried");
  for (let tries = 1; ; tries++) {
    const before = process.cpuUsage();
    try {
      return withTimeLimit(limitMs, render);
    } catch (error) {
      if (!(error instanceof TimeLimitError)) throw error;
      // On a busy machine the time may have gone to other processes.
      const wasStarved = process.cpuUsage(before).user / 1000 < limitMs / 4;
      if (!wasStarved || tries === MAX_STARVED_TRIES) throw refuse(`it was stopped after ${limitMs} ms`);
    }
  }
}

function failureOf(error: ExecutionError, spentMs: number): Failure {
  if (!(error instanceof SlsError)) return { file: "master", message: error.message };
  const { file, line, message, reason } = error;
  const isAtLimit = /\blimit\b|expand to more than/.test(reason);
  return {
    file,
    ...(line !== undefined && { line }),
    message,
    ...(isAtLimit && spentMs >= RUNAWAY_MS && !reason.startsWith("it was not tried") && { runaway: reason }),
    isTransient: isAtLimit || /cannot be (decrypted|read)/.test(reason),
  };
}
