import { takeKeywords } from "../../arguments/index.ts";
import {
  type ArgumentsOf,
  anyValue,
  commaList,
  defineState,
  either,
  flag,
  integer,
  listOf,
  mapping,
  number,
  optional,
  type StateContext,
  type StateResult,
  text,
  withDefault,
} from "../../execution/index.ts";
import { type Call, hasReturned, type Outcome, silenceText } from "../../protocol/index.ts";
import { type Dict, dict, isDict, isTruthy, type Value } from "../../python/index.ts";
import { stepIn } from "./context.ts";

/** `salt.state` and `salt.function`: the steps that publish a job. */

const params = {
  name: text,
  tgt: either(text, listOf(text)),
  tgt_type: withDefault(text, "glob"),
  expect_minions: withDefault(flag, true),
  fail_minions: withDefault(commaList(text), []),
  timeout: optional(number),
  batch: optional(text),
  batch_wait: optional(number),
  subset: optional(integer),
  failhard: optional(flag),
};
const rules = {
  lacks: { ssh: false, roster: null, ret: "", ret_config: null, ret_kwargs: null },
  aliases: { expr_form: "tgt_type" },
};

interface Ended {
  readonly minion: string;
  readonly outcome: Outcome;
  /** For a silent minion, its outcome and the evidence. */
  readonly value: Value;
}

/** Publishes the step's job and waits for its close. `judged` leaves out the silent minions that aren't expected. */
async function runOnMinions(named: ArgumentsOf<typeof params>, call: Call, context: StateContext) {
  const { tgt, tgt_type, timeout, batch, batch_wait, subset, expect_minions } = named;
  const step = stepIn(context);
  const failsHard = named.failhard ?? isTruthy(context.opts.get("failhard"));
  const { jid, runs, undecided } = await step.conductor.runJob(step.nextAction(), {
    target: { type: tgt_type, expr: tgt },
    calls: [call],
    timeoutSeconds: timeout || undefined,
    subset,
    batch:
      batch === undefined
        ? undefined
        : { sizes: batch, waitSeconds: batch_wait, maxErrors: failsHard ? 1 : undefined },
  });
  step.jid = jid;
  const returns = jid === undefined ? undefined : await step.conductor.returnsOf(jid);
  const warnings = undecided.map(
    ({ reason, minions }) => `Left off the roster, as ${reason}: ${minions.join(", ")}`,
  );
  const hasFailure = runs.some(
    ({ outcome }) => outcome === "failed" || outcome === "killed" || outcome === "lost",
  );
  const judged: Ended[] = [];
  for (const { minion, outcome, reason } of runs) {
    const silence = silenceText(outcome, reason);
    // A `lost` minion may have done half of it, and a skipped one shows that the job was cut short.
    const isExcused = outcome === "skipped" ? failsHard && hasFailure : !expect_minions && outcome !== "lost";
    if (silence && isExcused) warnings.push(`${minion}: ${silence.replace("\n", " ")}`);
    else judged.push({ minion, outcome, value: silence ?? returns?.get(minion) ?? null });
  }
  return { judged, warnings, wasCutShort: runs.some(({ outcome }) => outcome === "skipped") };
}

const idsOf = (ended: readonly Ended[]): string => ended.map(({ minion }) => minion).join(", ");
const valuesOf = (ended: readonly Ended[]): Value =>
  new Map(ended.map(({ minion, value }) => [minion, value]));

/** Names each silent minion's outcome, which a view of the steps would otherwise lack. */
function withSilences(comment: string, failed: readonly Ended[]): string {
  const silent = failed.filter(({ outcome }) => !hasReturned(outcome));
  return [
    comment,
    ...silent.map(({ minion, value }) => `${minion}: ${String(value).replace("\n", " ")}`),
  ].join("\n");
}

function statesIn({ value }: Ended) {
  return isDict(value) ? [...value.values()].filter(isDict) : [];
}

const stateParams = {
  ...params,
  highstate: withDefault(flag, false),
  sls: optional(listOf(text)),
  top: optional(text),
  saltenv: optional(text),
  pillarenv: optional(text),
  pillar: optional(mapping),
  test: optional(flag),
  exclude: optional(anyValue),
  allow_fail: withDefault(integer, 0),
  concurrent: optional(flag),
  queue: optional(anyValue),
};

function stateCall(named: ArgumentsOf<typeof stateParams>, isTest: boolean): Call | undefined {
  const { highstate, top, sls, pillar, pillarenv, saltenv, exclude, queue, concurrent } = named;
  const test = named.test ?? (isTest || undefined);
  const kwargs = dict({ test, pillar, pillarenv, saltenv, exclude, queue, concurrent });
  if (highstate) return { fun: "state.highstate", args: [], kwargs };
  if (top) return { fun: "state.top", args: [top], kwargs };
  return sls?.length ? { fun: "state.sls", args: [sls.join(",")], kwargs } : undefined;
}

export const state = defineState({
  doc: "Applies states on the minions that a target selects.",
  params: stateParams,
  ...rules,
  async apply(named, context): Promise<StateResult> {
    const call = stateCall(named, context.test);
    if (!call) return { result: false, comment: "No highstate or sls specified, no execution made" };
    const { judged, warnings, wasCutShort } = await runOnMinions(named, call, context);
    if (judged.length === 0 && named.expect_minions)
      return { result: false, comment: "No minions returned", warnings };
    const hasFailed = (each: Ended): boolean => each.outcome !== "succeeded";
    const wouldChange = (each: Ended): boolean => statesIn(each).some((one) => one.get("result") === null);
    const changed = judged.filter(
      (each) =>
        hasFailed(each) || wouldChange(each) || statesIn(each).some((one) => isTruthy(one.get("changes"))),
    );
    const changes = changed.length > 0 ? dict({ out: "highstate", ret: valuesOf(changed) }) : undefined;
    const failed = judged.filter(hasFailed);
    const unexcused = failed.filter(({ minion }) => !named.fail_minions.includes(minion));
    if (unexcused.length > named.allow_fail || wasCutShort) {
      const blamed = unexcused.length > 0 ? unexcused : failed;
      return {
        result: false,
        comment: withSilences(`Run failed on minions: ${idsOf(blamed)}`, blamed),
        changes,
        warnings,
      };
    }
    const isChanged = new Set(changed);
    const unchanged = judged.filter((each) => !isChanged.has(each));
    const comment = [
      "States ran successfully.",
      changed.length > 0 && `Updating ${idsOf(changed)}.`,
      unchanged.length > 0 && `No changes made to ${idsOf(unchanged)}.`,
    ];
    const isForecast = call.kwargs.get("test") === true ? changed.length > 0 : judged.some(wouldChange);
    return {
      result: isForecast ? null : true,
      comment: comment.filter(Boolean).join(" "),
      changes,
      warnings,
    };
  },
});

function callOf(fun: string, given: readonly Value[], keywords: Dict): Call {
  const { args, kwargs } = takeKeywords(given);
  return { fun, args, kwargs: new Map([...kwargs, ...keywords]) };
}

export const runFunction = defineState({
  doc: "Runs a function on the minions that a target selects.",
  params: { ...params, arg: optional(anyValue), kwarg: optional(mapping), fail_function: optional(text) },
  ...rules,
  async apply(named, context): Promise<StateResult> {
    const { name, tgt, arg = [], kwarg = new Map(), fail_function, fail_minions } = named;
    if (context.test) return { result: null, comment: `Function ${name} would be executed on target ${tgt}` };
    const call = callOf(
      name,
      typeof arg === "string" ? arg.split(/\s+/).filter(Boolean) : [arg].flat(),
      kwarg,
    );
    const { judged, warnings, wasCutShort } = await runOnMinions(named, call, context);
    if (typeof arg === "string") warnings.push("Please specify 'arg' as a list of arguments.");
    if (judged.length === 0) return { result: false, comment: "No minions responded", warnings };
    const failed: Ended[] = [];
    for (const each of judged) {
      const isGood =
        each.outcome === "succeeded" &&
        each.value !== false &&
        (fail_function === undefined || isTruthy(await context.call(fail_function, [each.value])));
      if (!isGood && (wasCutShort || !fail_minions.includes(each.minion))) failed.push(each);
    }
    const verdict =
      failed.length > 0
        ? `Running function ${name} failed on minions: ${idsOf(failed)}`
        : "Function ran successfully.";
    const ran = judged.filter(({ outcome }) => hasReturned(outcome));
    return {
      result: failed.length === 0,
      comment: withSilences(
        ran.length > 0 ? `${verdict} Function ${name} ran on ${idsOf(ran)}.` : verdict,
        failed,
      ),
      changes: dict({ ret: valuesOf(judged) }),
      warnings,
    };
  },
});
