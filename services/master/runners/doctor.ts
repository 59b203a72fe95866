import { LogError, type StreamInfo } from "../../../libs/bus/index.ts";
import { pause } from "../../../libs/platform/index.ts";
import { type Dict, dict } from "../../../libs/python/index.ts";
import { discoverBrokers } from "../brokers.ts";
import { brokerDiskProblem } from "../room/broker-disk.ts";
import { HIGH_WATER, mebibytes, quotaProblem, RAISE_QUOTA } from "../room/log-room.ts";
import { whyNoGrains } from "../state/fleet-state.ts";
import { compilePillars } from "../targets/pillars.ts";
import { askProjection } from "../upkeep/trim.ts";
import { checkCertificates, checkMinions, checkRoots, checkRotation } from "./doctor-upkeep.ts";
import { type Finding, some } from "./finding.ts";
import type { Answer, AnswerContext } from "./runner.ts";
import { checkSchedules } from "./schedule.ts";

const MAX_LAG_SECONDS = 30;
const MAX_SKEW_SECONDS = 30;
const LOG_ANSWERS_WITHIN_MS = 6000;

async function checkBroker(context: AnswerContext, info: StreamInfo): Promise<Finding> {
  const brokers = await discoverBrokers(context, 500);
  const behind = (info.cluster?.replicas ?? [])
    .filter(({ current, offline }) => offline || !current)
    .map(({ name }) => name);
  const detail = `${some(brokers.map(({ name, ver }) => `${name} (nats-server ${ver})`))}; copies of the log: ${info.config.num_replicas}`;
  if (behind.length > 0)
    return {
      detail: `${detail}; down or behind: ${some(behind)}`,
      remedy: "Start nats-server on those hosts, and read its log.",
    };
  const short = brokers.flatMap(({ name, quotaBytes }) => {
    const problem = quotaProblem(context.config.lastGood, quotaBytes);
    return problem ? [`${name} ${problem}`] : [];
  });
  if (short.length > 0) return { detail: `${detail}; ${some(short)}`, remedy: RAISE_QUOTA };
  const unreplicated = brokers.length >= 3 && info.config.num_replicas === 1;
  return { detail, remedy: unreplicated ? "Set event_log_replicas: 3, and restart the master." : undefined };
}

function checkDisk({ config }: AnswerContext): Finding | undefined {
  const problem = brokerDiskProblem(config.lastGood);
  return problem
    ? { detail: problem, remedy: "Free disk space there. Jobs are refused meanwhile." }
    : undefined;
}

function checkLogSpace(context: AnswerContext, info: StreamInfo): Finding {
  const fullness = context.room.measure(info);
  const { limit } = context.room;
  const detail = `${mebibytes(info.state.bytes)} of ${mebibytes(limit.bytes)}, set by ${limit.setBy}; jobs are refused from ${100 * HIGH_WATER}%`;
  const remedy = `${limit.remedy} Or lower event_log_seconds. The log is trimmed only while the jobcache keeps up.`;
  return { detail, remedy: fullness > 0.75 * HIGH_WATER ? remedy : undefined };
}

async function checkProjection(context: AnswerContext, info: StreamInfo): Promise<Finding> {
  const status = await askProjection(context);
  if (!status)
    return {
      detail: "no jobcache is answering",
      remedy: "Start brine-jobcache. Jobs run meanwhile, and it catches up.",
    };
  const behind = Math.max(0, info.state.last_seq - status.sequence);
  const detail = `${behind} events behind; ${status.setAside} set aside`;
  if (!status.databaseUp)
    return {
      detail: `the database is down; ${detail}`,
      remedy: "Start PostgreSQL, or correct the postgres URL.",
    };
  if (behind > 100 && context.now() - status.time > MAX_LAG_SECONDS * 1000) {
    return { detail, remedy: "Look at the load on PostgreSQL, and at the jobcache's log." };
  }
  return {
    detail,
    remedy: status.setAside > 0 ? "See which, and why, with brine-jobcache status." : undefined,
  };
}

function checkConflicts({ state }: AnswerContext): Finding {
  const conflicts = Array.from(state.keys).flatMap(([id, { record }]) => {
    const addresses = state.presence.of(id).connections.map(({ address }) => address);
    return [
      ...(addresses.length > 1
        ? [`${id}: one key is used by ${addresses.length} processes, at ${addresses.join(" and ")}`]
        : []),
      ...(record.denied.length > 0 ? [`${id}: another host claims this id with a different key`] : []),
    ];
  });
  if (conflicts.length === 0) return { detail: "none" };
  const remedy =
    "Jobs go only to the first. If the host was rebuilt, compare its new fingerprint with brine-key -F, and accept it " +
    "in place of the old key: brine-key -a ID --include-denied. If it is a second host, give it an id of its own, " +
    "remove its pki/minion/minion.seed, restart it, and forget any denied key: brine-key -r ID --include-denied.";
  return { detail: some(conflicts), remedy };
}

function checkStrangers({ strangers }: AnswerContext): Finding {
  const { waiting } = strangers;
  if (waiting.length === 0) return { detail: "none" };
  return {
    detail: some(waiting.map(({ minion, address }) => `${minion} at ${address}`)),
    remedy:
      "They were accepted once, but the log lacks that, as after the restore of an earlier backup. They ask again " +
      "by themselves: compare their fingerprints with brine-key -F, and accept or reject each.",
  };
}

function checkClocks({ skews, now, state }: AnswerContext): Finding {
  const measured = Array.from(skews).filter(([id]) => state.accepted.has(id));
  const skewed = [["the master", Date.now() - now()] as const, ...measured]
    .filter(([, skewMs]) => Math.abs(skewMs) > MAX_SKEW_SECONDS * 1000)
    .map(
      ([name, skewMs]) =>
        `${name} is ${Math.round(Math.abs(skewMs) / 1000)} s ${skewMs > 0 ? "ahead of" : "behind"} the broker`,
    );
  if (skewed.length === 0)
    return {
      detail: `the master and ${measured.length} minions measured are within ${MAX_SKEW_SECONDS} s of the broker`,
    };
  return {
    detail: some(skewed),
    remedy: "Run NTP there. Outcomes don't depend on it, but certificates and logs do.",
  };
}

function checkFactSizes({ state }: AnswerContext): Finding {
  const problems = state.sortedMinions.flatMap((minion) => [
    ...(minion.oversizeGrains === undefined ? [] : [`${minion.id}: ${whyNoGrains(minion)}`]),
    ...(minion.oversizeMine ?? []).map((name) => `${minion.id}: its mine has no room for ${name}`),
  ]);
  if (problems.length === 0) return { detail: "all grains and mine entries fit" };
  const remedy =
    "Make them smaller, on the minion. Until then targets on its grains or pillar are undecided, " +
    "and those mine entries are missing.";
  return { detail: some(problems), remedy };
}

async function checkPillar(context: AnswerContext): Promise<Finding> {
  const minions = context.state.sortedMinions.filter(({ grains }) => grains);
  const results = await compilePillars(context, minions);
  const failures = minions.flatMap(({ id }, at) =>
    results[at]?.problem ? [`${id}: ${results[at].problem}`] : [],
  );
  if (failures.length === 0) return { detail: `compiles for ${minions.length} minions` };
  return {
    detail: some(failures),
    remedy: "Correct the file named; brine-run pillar.check lists every failure.",
  };
}

/** The log's state once the master has caught up with it, or why that takes too long. */
async function askLog({ followed, clock }: AnswerContext): Promise<StreamInfo | Finding> {
  const answered = new AbortController();
  const late = pause(clock, LOG_ANSWERS_WITHIN_MS, answered.signal).then(
    () => new LogError(`the master has waited ${LOG_ANSWERS_WITHIN_MS / 1000} s for it`),
  );
  const answer = await Promise.race([followed.catchUpOnFacts().catch((error: Error) => error), late]);
  answered.abort();
  if (!(answer instanceof Error)) return answer;
  const remedy =
    "Read the broker's log. One whose disk was full stays stuck: free space there, and restart it.";
  return { detail: answer.message, remedy };
}

export const doctor: Answer<"manage.doctor"> = async (_, context) => {
  const answer = await askLog(context);
  const withLog = (check: (context: AnswerContext, info: StreamInfo) => Finding | Promise<Finding>) =>
    "state" in answer ? check(context, answer) : answer;
  const checks: Record<string, () => Finding | Promise<Finding>> = {
    broker: () => withLog(checkBroker),
    log_space: () => checkDisk(context) ?? withLog(checkLogSpace),
    projection_lag: () => withLog(checkProjection),
    minions: () => checkMinions(context),
    certificates: () => checkCertificates(context),
    rotation: () => checkRotation(context),
    roots: () => checkRoots(context),
    id_conflicts: () => checkConflicts(context),
    unknown_minions: () => checkStrangers(context),
    clock_skew: () => checkClocks(context),
    fact_sizes: () => checkFactSizes(context),
    schedules: () => checkSchedules(context),
    pillar: () => checkPillar(context),
  };
  const value: Dict = new Map();
  let failed = false;
  for (const [name, check] of Object.entries(checks)) {
    const { detail, remedy } = await Promise.resolve()
      .then(check)
      .catch((error: Error) => ({
        detail: error.message,
        remedy: "Correct that, and run this check again.",
      }));
    value.set(name, dict({ ok: remedy === undefined, detail, remedy }));
    failed ||= remedy !== undefined;
  }
  return { value, failed };
};
