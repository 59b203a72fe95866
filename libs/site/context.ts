import {
  type ExecutionContext,
  ExecutionError,
  type LogLevel,
  type MinionHost,
  type ModuleList,
  type RebootRequest,
  Registry,
  UnknownFunctionError,
} from "../execution/index.ts";
import { runCommand, type Supervision } from "../host/system/index.ts";
import { modules } from "../modules/index.ts";
import type { Dict } from "../python/index.ts";
import { Site, type SiteOptions } from "./site.ts";

/** Stops a function that calls itself, as through a mine entry or a template. */
const MAX_CALL_DEPTH = 50;

export interface Job extends Supervision {
  readonly jid: string;
  /** Without it, warnings and errors go to standard error. */
  readonly log?: ExecutionContext["log"];
  /** Runs its commands, in place of `runCommand`. */
  readonly run?: ExecutionContext["run"];
  readonly keepStateResult?: ExecutionContext["keepStateResult"];
}

export interface JobContext extends ExecutionContext {
  /** What `setRetcode` was last given; 0 at first. */
  readonly retcode: number;
  /** What `rebootAfterwards` was last given, at any depth. */
  readonly afterwards: { reboot?: RebootRequest };
  /** Close it when the job ends. */
  readonly site: Site;
}

/** The context of one job, with Brine's modules and the site's own. */
export function createContext(
  host: MinionHost,
  job: Job,
  options: SiteOptions & { readonly modules?: ModuleList; readonly omitsSite?: boolean } = {},
): JobContext {
  const site = new Site(() => context, options);
  const catalog = new Registry(options.modules ?? modules, options.omitsSite ? undefined : site);
  const context: JobContext = contextFor(host, job, {
    site,
    catalog,
    callDepth: 0,
    outcome: { retcode: 0 },
    afterwards: {},
  });
  return context;
}

function logToStandardError(level: LogLevel, message: string): void {
  if (level !== "debug" && level !== "info") process.stderr.write(`[${level.toUpperCase()}] ${message}\n`);
}

interface Scope {
  readonly site: Site;
  readonly catalog: Registry;
  readonly callDepth: number;
  readonly outcome: { retcode: number };
  readonly afterwards: JobContext["afterwards"];
  readonly pillar?: Dict;
}

const JOB = Symbol("job");
const OUTCOME = Symbol("outcome");

interface Sources {
  readonly [JOB]: Job;
  readonly [OUTCOME]: Scope["outcome"];
}

/** All contexts share these. V8 puts a literal's own getters in its old heap, where they would hold the whole job. */
const LIVE = {
  signal: {
    enumerable: true,
    get(this: Sources): AbortSignal {
      return this[JOB].signal;
    },
  },
  retcode: {
    enumerable: true,
    get(this: Sources): number {
      return this[OUTCOME].retcode;
    },
  },
};

function contextFor(host: MinionHost, job: Job, scope: Scope): JobContext {
  const { site, catalog } = scope;
  const context: Omit<JobContext, keyof typeof LIVE> & Sources = {
    ...host,
    [JOB]: job,
    [OUTCOME]: scope.outcome,
    jid: job.jid,
    site,
    catalog,
    log: job.log ?? logToStandardError,
    callDepth: scope.callDepth,
    pillar: async (options) =>
      scope.pillar && !options?.pillarenv && !options?.recompile ? scope.pillar : host.pillar(options),
    run: job.run ?? ((command) => runCommand(command, job)),
    keepStateResult: (key, result) => job.keepStateResult?.(key, result),
    afterwards: scope.afterwards,
    rebootAfterwards(request) {
      scope.afterwards.reboot = request;
    },
    withPillar: (pillar) => contextFor(host, job, { ...scope, pillar }),
    setRetcode(retcode) {
      scope.outcome.retcode = retcode;
    },
    async call(fun, args = [], kwargs = new Map(), outcome = { retcode: 0 }) {
      if (scope.callDepth >= MAX_CALL_DEPTH) {
        throw new ExecutionError(
          `Calls are nested more than ${MAX_CALL_DEPTH} deep at ${fun}. Look for a loop.`,
        );
      }
      const found = await catalog.findFunction(fun);
      if (!found) throw new UnknownFunctionError(fun);
      const inner = contextFor(host, job, {
        ...scope,
        callDepth: scope.callDepth + 1,
        outcome,
      });
      try {
        return await found.invoke(args, kwargs, inner);
      } catch (cause) {
        if (cause instanceof ExecutionError || job.signal.aborted) throw cause;
        throw new ExecutionError(cause instanceof Error ? cause.message : String(cause), { cause });
      }
    },
  };
  return Object.defineProperties(context, LIVE) as JobContext & Sources;
}
