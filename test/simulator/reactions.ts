import { ExecutionError } from "../../libs/execution/index.ts";
import { pause } from "../../libs/platform/index.ts";
import { dict } from "../../libs/python/index.ts";

/** Reactors: minions' events, a scripted renderer on the master's real record, and their audit. */

const FILES = ["/command.sls", "/runner.sls"];
export const REACTOR = [{ "sim/sent/*": FILES }];

/** Two seeds in five have them, which keeps the others as cheap as they are. */
export const hasReactors = (seed: number): boolean => seed % 5 === 1 || seed % 5 === 3;

export function drawEvents(fleet, dice) {
  return Array.from({ length: hasReactors(fleet.seed) ? 8 : 0 }, (_, at) => ({
    id: `event${at}`,
    sender: dice.pick(fleet.minions),
    target: dice.pick(fleet.minions).id,
    // What the second file makes of it.
    second: dice.pick(["runner", "error", "nothing", "nothing"]),
    renderMs: dice.pick([1, 1, 300, 3000]),
    copyAfterMs: dice.chance(0.25) ? dice.between(0, 20_000) : undefined,
  }));
}

export async function sendEvent(fleet, event): Promise<void> {
  const { id, sender, target, second, renderMs, copyAfterMs } = event;
  const { key } = sender;
  const fire = () => {
    const { process } = sender.host;
    const fields = { id, tag: `sim/sent/${id}`, data: dict({ id, target, second, renderMs }) };
    // A host that was rebuilt has no copy.
    if (!process.isResponsive || sender.key !== key) return;
    process.equipment?.host.outbox?.fire(fields).then(
      () => Object.assign(event, { isSpooled: true }),
      (error) => error instanceof ExecutionError || fleet.violations.push(error.stack),
    );
  };
  fire();
  if (copyAfterMs !== undefined) await fleet.scheduler.sleep(copyAfterMs).then(fire);
}

/** Stands for the rendering process. */
export function rendererIn({ platform: { clock } }) {
  return () =>
    async ({ file, events }) => {
      const scripts = events.map(({ data }) => Object.fromEntries(data.get("data")));
      await pause(clock, scripts[0]?.renderMs ?? 0);
      return scripts.map(({ id, target, second }) => {
        const action = (kind, fun, args, job?) => ({
          name: id,
          kind,
          call: { fun, args, kwargs: dict() },
          job,
        });
        const job = { target: { type: "list", expr: [target] }, queueSeconds: 60 };
        if (file === FILES[0])
          return { actions: [action("local", "cmd.run", [20, 0, 2, id], job)], problems: [] };
        return {
          actions: second === "runner" ? [action("runner", "event.send", [`sim/ran/${id}`])] : [],
          problems: second === "error" ? ["It is broken."] : [],
        };
      });
    };
}

/** What the projection was given. After a lost tail it is given some entries twice. */
function readRecord({ batches }) {
  const entries = new Map(batches.flat().map((entry) => [`${entry.sequence} ${entry.time}`, entry]));
  const record = { tags: [], decisions: [], endings: new Map() };
  for (const { event } of entries.values()) {
    if (event.tag) record.tags.push(event.tag);
    if (event.type === "published") record.endings.set(event.jid, "published");
    record.decisions.push(...(event.decisions ?? []));
    for (const { jid, outcome } of event.ended ?? [])
      if (!record.endings.has(jid)) record.endings.set(jid, outcome);
  }
  return record;
}

export function auditReactions(fleet): string[] {
  const troubled = (kinds, minion?) =>
    fleet.troubles.some((trouble) => kinds.test(trouble.kind) && (!minion || trouble.minion === minion));
  // A restore undoes the record everywhere.
  if (fleet.events.length === 0 || troubled(/broker restore/)) return [];
  const { tags, decisions, endings } = readRecord(fleet.database);
  // The one master that held a lost decision may have been away while the other went on.
  const mayRepeat = troubled(/lost tail/) && fleet.masterHosts.length > 1 && troubled(/^master (?!clock)/);
  return fleet.events.flatMap(({ id, sender, target, second, isSpooled }) => {
    const [command, other] = FILES.map((file) => {
      const own = decisions.filter(({ trigger }) => trigger.id === id && trigger.file === file);
      const reactions = new Map(own.flatMap(({ reactions }) => reactions).map((each) => [each.jid, each]));
      const outcomes = Array.from(
        reactions.values(),
        ({ jid, ending }) => ending?.outcome ?? endings.get(jid),
      );
      return { isDecided: own.length > 0, outcomes };
    });
    const isKept = troubled(/minion (power loss|rebuild|crash in a write|full disk)/, sender.id)
      ? tags.includes(`sim/sent/${id}`) && !troubled(/lost tail/)
      : isSpooled;
    const runs = fleet.effects.filter(({ label }) => label === id).length;
    const sends = tags.filter((tag) => tag === `sim/ran/${id}`).length;
    const mayRunTwice = troubled(/lost tail/) && troubled(/cloned key|rebuild/, target);
    const mayMiss = troubled(/rebuild/, target) ? "no_minions" : "published";
    const mayBreak = troubled(/^(master|broker) /) ? /^(succeeded|interrupted|failed)$/ : /^succeeded$/;
    const isRight = { runner: mayBreak, error: /^failed$/, nothing: /^$/ }[second];
    const checks = [
      [isKept && !(command.isDecided && other.isDecided), "got no reaction"],
      [[...command.outcomes, ...other.outcomes].includes(undefined), "has a reaction that never ended"],
      [!mayRepeat && (command.outcomes.length > 1 || other.outcomes.length > 1), "was answered twice"],
      [!mayRepeat && ((runs > 1 && !mayRunTwice) || sends > 1), "had its reaction run twice"],
      [
        command.isDecided &&
          !command.outcomes.some((outcome) => outcome === "published" || outcome === mayMiss),
        `has no job: ${command.outcomes}`,
      ],
      [other.isDecided && !mayRepeat && !isRight.test(other.outcomes.join()), `ended as ${other.outcomes}`],
      [runs === 0 && isKept && !troubled(/^(master|broker) /) && !troubled(/./, target), "ran no command"],
    ];
    return checks.flatMap(([isBroken, problem]) => (isBroken ? `${id} of ${sender.id} ${problem}` : []));
  });
}
