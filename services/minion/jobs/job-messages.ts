import { constants } from "node:os";
import * as v from "valibot";
import {
  type Caller,
  childMethod,
  type Handler,
  maybe,
  nothing,
  notification,
  RemoteObject,
} from "../../../libs/child/index.ts";
import type { FileSource, Mine, MinionHost } from "../../../libs/execution/index.ts";
import {
  bytesField,
  callSchema,
  countField,
  dictField,
  jidField,
  listingSchema,
  mapField,
  namesField,
  siteSummaryField,
  targetSchema,
  valueField,
} from "../../../libs/protocol/index.ts";
import { callResultSchema } from "../runtime/call-result.ts";

/**
 * What passes between the daemon and the process of an isolated job. It borrows no schema from the bus's
 * requests, since each job would then build them all as it starts. A job's process may meet the daemon of a
 * later release, which must go on serving all of this.
 */

const hostFactsSchema = v.object({
  id: v.string(),
  configDir: v.string(),
  opts: dictField,
  grains: dictField,
  site: v.optional(siteSummaryField),
});

/** The daemon's one call. Cancelling it fires the job's signal. With a `folder`, the job outlives the daemon. */
export const runJob = childMethod(
  "run",
  v.object({
    host: hostFactsSchema,
    jid: jidField,
    calls: v.array(callSchema),
    streams: v.boolean(),
    folder: v.optional(v.string()),
  }),
  callResultSchema,
);
/** A later daemon's one call, which is answered and cancelled as `run` is. */
export const resumeJob = childMethod("resume", v.object({}), callResultSchema);
export type JobStart = v.InferOutput<typeof runJob.request>;

export const commandSpawned = notification("spawned", countField);
export const commandExited = notification("exited", countField);
export const commandOutput = notification(
  "output",
  v.object({ stream: v.picklist(["stdout", "stderr"]), chunk: bytesField }),
);
export const logLine = notification(
  "log",
  v.object({ level: v.picklist(["debug", "info", "warn", "error", "fatal"]), text: v.string() }),
);

const noArguments = v.tuple([]);
const envAndPath = v.tuple([v.string(), v.string()]);
const signalField = v.custom<NodeJS.Signals>(
  (name) => typeof name === "string" && Object.hasOwn(constants.signals, name),
  "Expected a signal's name",
);

const servedFileSchema = v.object({
  localPath: v.string(),
  sha256: v.string(),
  size: countField,
  mode: countField,
});

export type DaemonFiles = Required<Omit<FileSource, "expect">>;

const remoteFiles = new RemoteObject<DaemonFiles>("files", {
  environments: [noArguments, namesField],
  list: [envAndPath, listingSchema],
  locate: [envAndPath, maybe(servedFileSchema)],
  locateMany: [
    v.tuple([v.string(), namesField]),
    v.array(v.object({ path: v.string(), file: v.optional(servedFileSchema) })),
  ],
});

const mineEntrySchema = v.object({
  value: valueField,
  allow: v.optional(v.object({ type: v.string(), expr: v.string() })),
});

const remoteMine = new RemoteObject<Mine>("mine", {
  get: [v.tuple([targetSchema, v.string()]), dictField],
  store: [v.tuple([mapField(mineEntrySchema), v.boolean()]), nothing],
  remove: [v.tuple([v.string()]), nothing],
});

const pillarChoiceSchema = v.object({
  pillarenv: v.optional(v.string()),
  recompile: v.optional(v.boolean()),
});
const runningJobSchema = v.object({
  ...callSchema.entries,
  jid: jidField,
  pid: countField,
  target: targetSchema.entries.expr,
  targetType: v.string(),
  user: v.string(),
});

/** The host as a daemon has it, with all that needs a master. */
export type DaemonHost = MinionHost & Required<Pick<MinionHost, "fireEvent">> & { files: DaemonFiles };

const remoteHost = new RemoteObject<
  Omit<DaemonHost, "id" | "configDir" | "opts" | "files" | "mine" | "siteSummary">
>("host", {
  grains: [noArguments, dictField],
  reloadGrains: [noArguments, nothing],
  pillar: [v.tuple([maybe(pillarChoiceSchema)]), dictField],
  pingMaster: [noArguments, maybe(v.string())],
  fireEvent: [
    v.tuple([v.object({ id: v.string(), tag: v.string(), data: valueField, job: jidField })]),
    nothing,
  ],
  runningJobs: [noArguments, v.array(runningJobSchema)],
  signalJob: [v.tuple([v.string(), signalField]), maybe(countField)],
});

/** The daemon's side of the host. */
export function serveHost(host: DaemonHost): Handler[] {
  return [...remoteHost.serve(host), ...remoteFiles.serve(host.files), ...remoteMine.serve(host.mine)];
}

/** The job's side of the host. It holds a copy of the grains, since reading them can't wait. */
export function hostStandIn(facts: v.InferOutput<typeof hostFactsSchema>, call: Caller): MinionHost {
  const host = remoteHost.standIn(call);
  const { site, ...rest } = facts;
  let { grains } = facts;
  return {
    ...rest,
    siteSummary: () => site,
    ...host,
    files: remoteFiles.standIn(call),
    mine: remoteMine.standIn(call),
    grains: () => grains,
    async reloadGrains() {
      await host.reloadGrains();
      grains = await host.grains();
    },
  };
}
