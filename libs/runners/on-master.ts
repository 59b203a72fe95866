import {
  type ArgumentsOf,
  bindArguments,
  flag,
  listOf,
  mapping,
  oneOf,
  optional,
  type Signature,
  type Surplus,
  text,
  withDefault,
} from "../execution/index.ts";
import { OUTPUTTERS } from "../output/index.ts";
import { BACKENDS, type Call, runOnMaster } from "../protocol/index.ts";
import type { Dict, Value } from "../python/index.ts";
import { TARGET, targetText } from "./manage.ts";
import type { Runner, RunnerHost, RunnerResult } from "./runner.ts";
import { whileMasterAnswers } from "./watch-master.ts";

/** The runners that need the master's own files and memory. They are declared here, and answered there. */

interface Declaration extends Signature {
  readonly doc: string;
  /** `operate` where the answer may hold pillar. */
  readonly right: "read" | "operate";
  readonly waitSeconds?: number;
}

const SHOWING = { minion: optional(text), saltenv: optional(text), pillarenv: optional(text) };

const DECLARED = {
  "access.rights": {
    doc:
      "What you may do, or what the rules grant to a user of publisher_acl. With eauth, and perhaps groups,\n" +
      "it is a user of that backend in external_auth.",
    right: "read",
    params: { user: optional(text), eauth: optional(oneOf(...BACKENDS)), groups: optional(listOf(text)) },
  },
  "cache.grains": { doc: "The grains that each minion last reported.", right: "read", params: TARGET },
  "cache.mine": { doc: "All of each minion's entries in the mine.", right: "read", params: TARGET },
  "cache.pillar": { doc: "Each minion's pillar, as targets see it now.", params: TARGET, right: "operate" },
  "config.values": {
    doc: "The master's settings that web interfaces read, such as nodegroups. It leaves out all others.",
    right: "read",
    params: {},
  },
  "doc.runner": { doc: "The documentation of the runners that @runner grants.", right: "read", params: {} },
  "doc.wheel": { doc: "The documentation of the runners that @wheel grants.", right: "read", params: {} },
  "fileserver.dir_list": {
    doc: "The folders that salt:// serves.",
    right: "read",
    params: { saltenv: withDefault(text, "base") },
  },
  "fileserver.envs": { doc: "The environments of file_roots and gitfs_remotes.", right: "read", params: {} },
  "fileserver.file_list": {
    doc: "The files that salt:// serves.",
    right: "read",
    params: { saltenv: withDefault(text, "base") },
  },
  "fileserver.update": {
    doc: "Fetches gitfs_remotes now. Edits in file_roots are served at once without it.",
    right: "read",
    params: {},
    waitSeconds: 600,
  },
  "git_pillar.update": {
    doc: "Fetches the remotes of the git pillar now.",
    right: "read",
    params: {},
    waitSeconds: 600,
  },
  "manage.doctor": {
    doc: "Checks the broker, the log, the history, minions, keys, certificates, clocks, roots and pillar, with a remedy for each fault.",
    right: "read",
    params: {},
    waitSeconds: 600,
  },
  "mine.get": {
    doc: "The mine's entries of a name, or of several with commas between them. age=True says how old each is.",
    right: "read",
    params: { tgt: targetText, fun: targetText, tgt_type: TARGET.tgt_type, age: withDefault(flag, false) },
  },
  "pillar.check": {
    doc: "Compiles each minion's pillar, and lists the failures.",
    right: "read",
    params: TARGET,
    waitSeconds: 600,
  },
  "pillar.explain": {
    doc: "The files that set or overrode a pillar key, in order.",
    params: { minion: text, key: text },
    right: "operate",
  },
  "pillar.show_pillar": {
    doc: "A minion's pillar, compiled now. Further keywords stand in for grains.",
    params: SHOWING,
    varkwargs: "grains",
    right: "operate",
  },
  "pillar.show_top": {
    doc: "The pillar files that the top file gives a minion.",
    right: "read",
    params: SHOWING,
  },
  "schedule.list": {
    doc: "The master's own schedule: each entry's next run, how its last one ended, and what it last missed.",
    right: "read",
    params: {},
  },
  "reactor.list": {
    doc: "The reactors in force: each glob of tags, with its files.",
    right: "read",
    params: {},
  },
  "reactor.test": {
    doc:
      "Renders the reactors for an event with this tag and data, shows their actions, and runs none of them.\n" +
      "With minion, the data is wrapped as that minion's event.send would be.",
    params: { tag: text, data: optional(mapping), minion: optional(text) },
    // A template may call functions on the master, and print secrets.
    right: "operate",
  },
  "state.check": {
    doc: "Compiles each minion's highstate, or the SLS files in mods, without running it, and counts what Brine lacks.",
    params: { ...TARGET, mods: optional(listOf(text)), saltenv: optional(text) },
    // A state's id, and so an error, may be built from pillar.
    right: "operate",
    waitSeconds: 3600,
  },
} satisfies Record<string, Declaration>;

export type MasterRunnerName = keyof typeof DECLARED;

export function mayShowPillar(fun: string): boolean {
  return (DECLARED as Record<string, Declaration>)[fun]?.right === "operate";
}

/** The master's side of one of them. */
export type MasterAnswer<Name extends MasterRunnerName, Context> = (
  named: ArgumentsOf<(typeof DECLARED)[Name]["params"]>,
  context: Context,
  surplus: Surplus,
) => Promise<RunnerResult>;

/** Gives the master's `answerOwn`, which binds each call to its declaration. */
export function masterAnswerer<Context>(
  answers: { [Name in MasterRunnerName]: MasterAnswer<Name, Context> },
  context: Context,
) {
  return (fun: string, args: readonly Value[], kwargs: Dict): Promise<RunnerResult> => {
    const name = fun as MasterRunnerName;
    const declaration: Declaration = DECLARED[name];
    const { named, surplus } = bindArguments(declaration, args, kwargs);
    // The compiler can't see that the one name chose both the parameters and the answer.
    return answers[name](named as never, context, surplus);
  };
}

export function masterRunners(): [string, Runner][] {
  return Object.entries<Declaration>(DECLARED).map(([fun, { doc, params, varkwargs, right }]) => [
    fun,
    {
      doc,
      params,
      varkwargs,
      right,
      run(args, kwargs, { host, timeoutSeconds }) {
        if (host.answerOwn) return host.answerOwn(fun, args, kwargs);
        return askMasterToRun(host, right, { fun, args: [...args], kwargs }, timeoutSeconds);
      },
    },
  ]);
}

/** Stands for a runner of the site's own, which only the master knows. */
export function siteRunner(fun: string): Runner {
  return {
    doc: "One of the site's runners.",
    params: {},
    right: "operate",
    run: (args, kwargs, { host, timeoutSeconds }) =>
      askMasterToRun(host, "operate", { fun, args: [...args], kwargs }, timeoutSeconds),
  };
}

/** Has the master run any runner. It waits as long as suits that runner, unless it is told how long. */
export async function askMasterToRun(
  host: RunnerHost,
  right: Declaration["right"],
  call: Call,
  timeoutSeconds: number | undefined,
): Promise<RunnerResult> {
  const { waitSeconds = 120 } = (DECLARED as Record<string, Declaration>)[call.fun] ?? {};
  const waitMs = Math.min((timeoutSeconds || waitSeconds) * 1000, 2 ** 31 - 1);
  const answer = host.ask(runOnMaster(right), call, waitMs);
  const reply = await (call.fun === "manage.doctor" ? whileMasterAnswers(host, answer) : answer);
  return { ...reply, outputter: OUTPUTTERS.find((name) => name === reply.outputter) };
}
