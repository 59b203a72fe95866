import { flag, listOf, optional, type ParameterList, text, withDefault } from "../../libs/execution/index.ts";
import { runOperatingRunner, runReadingRunner } from "../../libs/protocol/index.ts";
import { EXIT } from "../exit.ts";
import { TARGET, targetText } from "./manage.ts";
import type { Runner } from "./runner.ts";

interface Forwarded {
  readonly doc: string;
  /** For help and completion; the master binds the arguments. */
  readonly params: ParameterList;
  /** Its answer may hold pillar, so a read-only operator may not ask. */
  readonly showsPillar?: boolean;
  readonly waitSeconds?: number;
}

const FORWARDED: Record<string, Forwarded> = {
  "cache.grains": { doc: "The grains that each minion last reported.", params: TARGET },
  "cache.mine": { doc: "All of each minion's entries in the mine.", params: TARGET },
  "cache.pillar": { doc: "Each minion's pillar, as targets see it now.", params: TARGET, showsPillar: true },
  "fileserver.dir_list": {
    doc: "The folders that salt:// serves.",
    params: { saltenv: withDefault(text, "base") },
  },
  "fileserver.envs": { doc: "The environments of file_roots.", params: {} },
  "fileserver.file_list": {
    doc: "The files that salt:// serves.",
    params: { saltenv: withDefault(text, "base") },
  },
  "fileserver.update": {
    doc: "Checks the file server's settings. Edits are served at once without it.",
    params: {},
  },
  "manage.doctor": {
    doc: "Checks the broker, log space, projection lag, id conflicts, clocks and pillar, with a remedy for each fault.",
    params: {},
    waitSeconds: 600,
  },
  "mine.get": {
    doc: "The mine's entries of a name, or of several with commas between them. age=True says how old each is.",
    params: { tgt: targetText, fun: text, tgt_type: TARGET.tgt_type, age: withDefault(flag, false) },
  },
  "pillar.check": {
    doc: "Compiles each minion's pillar, and lists the failures.",
    params: TARGET,
    waitSeconds: 600,
  },
  "pillar.explain": {
    doc: "The files that set or overrode a pillar key, in order.",
    params: { minion: text, key: text },
    showsPillar: true,
  },
  "pillar.show_pillar": {
    doc: "A minion's pillar, compiled now. Further keywords stand in for grains.",
    params: { minion: optional(text), saltenv: optional(text), pillarenv: optional(text) },
    showsPillar: true,
  },
  "pillar.show_top": {
    doc: "The pillar files that the top file gives a minion.",
    params: { minion: optional(text), saltenv: optional(text), pillarenv: optional(text) },
  },
  "state.check": {
    doc: "Compiles each minion's highstate, or the SLS files in mods, without running it, and counts what Brine lacks.",
    params: { ...TARGET, mods: optional(listOf(text)), saltenv: optional(text) },
    showsPillar: true,
    waitSeconds: 3600,
  },
};

/** The functions that the master answers. */
export function masterRunners(): [string, Runner][] {
  return Object.entries(FORWARDED).map(([fun, { doc, params, showsPillar, waitSeconds = 120 }]) => [
    fun,
    {
      doc,
      params,
      async invoke(args, kwargs, { operator, options }) {
        const method = showsPillar ? runOperatingRunner : runReadingRunner;
        const waitMs = Math.min((options.timeout || waitSeconds) * 1000, 2 ** 31 - 1);
        const { value, failed } = await operator.client.ask(method, { fun, args, kwargs }, waitMs);
        operator.printer.print(value, undefined, Number(failed));
        return failed ? EXIT.failed : EXIT.ok;
      },
    },
  ]);
}
