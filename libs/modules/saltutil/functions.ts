import { readdir, rm } from "node:fs/promises";
import { constants } from "node:os";
import { join } from "node:path";
import {
  action,
  anyValue,
  defineFunction,
  type ExecutionContext,
  ExecutionError,
  type ExecutionModule,
  flag,
  INVALID,
  listOf,
  number,
  optional,
  parameter,
  query,
  type RunningJob,
  text,
  withDefault,
} from "../../execution/index.ts";
import { unlessMissing } from "../../host/system/index.ts";
import { type Dict, dict, globMatches } from "../../python/index.ts";
import { runnerCall, runnerSignature } from "../common/runner-call.ts";

const SYNCED_KINDS =
  "beacons clouds engines executors grains log_handlers matchers modules output proxymodules renderers returners sdb serializers states thorium utils";

const signalName = parameter("a signal's number or name, such as 15 or TERM", (value) => {
  const wanted = String(value).toUpperCase().replace(/^SIG/, "");
  const found = Object.entries(constants.signals).find(
    ([name, id]) => name === `SIG${wanted}` || String(id) === wanted,
  );
  return found ? (found[0] as NodeJS.Signals) : INVALID;
});

function describe({ pid, fun, args, kwargs, target, jid, targetType, user }: RunningJob): Dict {
  const arg = kwargs.size > 0 ? [...args, new Map([...kwargs, ["__kwarg__", true]])] : args;
  return dict({ pid, fun, arg, tgt: target, jid, ret: "", tgt_type: targetType, user });
}

async function signalJob(jid: string, signal: NodeJS.Signals, context: ExecutionContext): Promise<string> {
  const pid = await context.signalJob(jid, signal);
  return pid === undefined ? "" : `Signal ${constants.signals[signal]} sent to job ${jid} at pid ${pid}`;
}

function defineSignalOne(signal: NodeJS.Signals) {
  return action(`Sends ${signal} to all processes of a job.`, { jid: text }, ({ jid }, context) =>
    signalJob(jid, signal, context),
  );
}

function defineSignalAll(signal: NodeJS.Signals) {
  return action(`Sends ${signal} to every other running job.`, {}, async (_named, context) =>
    Promise.all((await context.runningJobs()).map(({ jid }) => signalJob(jid, signal, context))),
  );
}

const syncParams = {
  saltenv: optional(listOf(text)),
  refresh: withDefault(flag, true),
  extmod_whitelist: optional(anyValue),
  extmod_blacklist: optional(anyValue),
};

function defineSync(kind: string) {
  return action(
    `Reads the grains afresh. The site's _${kind} need no copying.`,
    syncParams,
    async (named, context) => {
      if (named.refresh) await context.reloadGrains();
      return [];
    },
  );
}

const cleanPillarCache = withDefault(flag, false);

const refresh_pillar = query(
  "Compiles the pillar anew, and fails if it doesn't render. It always waits. Edits and grains apply without it.",
  {
    wait: withDefault(flag, false),
    timeout: withDefault(number, 30),
    clean_cache: withDefault(flag, true),
  },
  (_named, context) => context.pillar({ recompile: true }).then(() => true),
);

export const functions: ExecutionModule = {
  running: query("Returns the other jobs running on this minion.", {}, async (_named, context) =>
    (await context.runningJobs()).map(describe),
  ),
  is_running: query(
    "Returns the running jobs whose function matches a glob.",
    { fun: text },
    async ({ fun }, context) =>
      (await context.runningJobs()).filter((job) => globMatches(fun, job.fun)).map(describe),
  ),
  find_job: query(
    "Returns a job if it is running, or else an empty mapping.",
    { jid: text },
    async ({ jid }, context) => {
      const job = (await context.runningJobs()).find((running) => running.jid === jid);
      return job ? describe(job) : dict();
    },
  ),
  signal_job: action(
    "Sends a signal to all processes of a job.",
    { jid: text, sig: signalName },
    ({ jid, sig }, context) => signalJob(jid, sig, context),
  ),
  term_job: defineSignalOne("SIGTERM"),
  kill_job: defineSignalOne("SIGKILL"),
  term_all_jobs: defineSignalAll("SIGTERM"),
  kill_all_jobs: defineSignalAll("SIGKILL"),
  clear_cache: action(
    "Deletes the copies of salt:// files and of downloads. Backups stay.",
    {},
    async (_named, { opts }) => {
      for (const folder of ["by-hash", "downloads", "download-urls"]) {
        const path = join(String(opts.get("cachedir")), folder);
        for (const name of (await unlessMissing(readdir(path))) ?? [])
          await rm(join(path, name), { force: true });
      }
      return true;
    },
  ),
  refresh_pillar,
  pillar_refresh: refresh_pillar,
  refresh_beacons: action("Has the daemon read its beacons again.", {}, (_named, context) =>
    context.call("schedule.reload").then(() => true),
  ),
  refresh_grains: action(
    "Reads all grains afresh and reports them to the master. The pillar follows by itself.",
    { refresh_pillar: withDefault(flag, true), clean_pillar_cache: cleanPillarCache },
    (_named, context) => context.reloadGrains().then(() => true),
  ),
  refresh_modules: query(
    "Returns True. Site modules are loaded afresh for every job.",
    { async: withDefault(flag, true) },
    () => true,
  ),
  sync_all: action(
    "Reads the grains afresh. The site's code needs no copying.",
    { ...syncParams, clean_pillar_cache: cleanPillarCache },
    async ({ refresh }, context) => {
      if (refresh) await context.reloadGrains();
      return new Map(SYNCED_KINDS.split(" ").map((kind) => [kind, []]));
    },
  ),
  sync_modules: defineSync("modules"),
  sync_states: defineSync("states"),
  sync_grains: defineSync("grains"),
  sync_pillar: defineSync("pillar"),
  sync_utils: defineSync("utils"),
  runner: defineFunction({
    doc: "Runs one of the site's runners on this host. Of the master's own, it has only mine.get.",
    mode: "isolated",
    needs: ["masterSettings"],
    ...runnerSignature,
    run(named, context, surplus) {
      const { site } = context.catalog;
      if (!site) throw new ExecutionError("Runners can't be run here.");
      return site.runRunner(...runnerCall(named, surplus), context);
    },
  }),
};
