import { setTimeout as sleep } from "node:timers/promises";
import { simulatedId } from "../../infra/sandbox/fleet.ts";
import { Limiter } from "../../libs/async/index.ts";
import { sendEvent } from "../../libs/protocol/index.ts";
import { dict } from "../../libs/python/index.ts";
import { check, checked, median, medianOf, until } from "../measure.ts";
import { duration, figure, type Row } from "../row.ts";

const MINIONS = 20;
const PER_SECOND = 500;
/** The master keeps up if the last reaction is no further behind than this. */
const MAX_LAG_MS = 2000;
/** Under what the master lets one caller have in progress. An event's time counts from before its wait for a turn. */
const SENT_AT_ONCE = 200;

const FILES = {
  "master.d/reactor.conf": "reactor:\n  - bench/*: [salt://reactor/ping.sls]\n",
  "states/reactor/ping.sls":
    "ping:\n  local.test.ping:\n    - tgt: {{ data.minion | json }}\n    - timeout: 60\n",
};

/** Events take a hook's way from the API on, and each is answered with a job of its own. */
export const reactor: Row = {
  name: "reactor",
  async measure({ run, fleet: fleetOf }) {
    const fleet = await (await fleetOf("reactor")).grow(1, MINIONS);
    fleet.write(FILES);
    checked(await fleet.runner("reactor.list"), "ping.sls", 1);
    const sentAt = new Map<string, number>();
    const delays = new Map<string, number>();
    const counts = { jobs: 0, returns: 0 };
    const listening = new AbortController();
    await fleet.client.listenToEvents(listening.signal, ({ event }) => {
      if (event.type === "returned" && event.value === true) counts.returns++;
      if (event.type !== "published" || event.cause?.kind !== "event") return;
      counts.jobs++;
      delays.set(event.cause.tag, performance.now() - (sentAt.get(event.cause.tag) ?? 0));
    });
    const turns = new Limiter(SENT_AT_ONCE);
    async function send(): Promise<string> {
      const tag = `bench/${sentAt.size}`;
      const data = dict({ minion: simulatedId((sentAt.size % MINIONS) + 1) });
      sentAt.set(tag, performance.now());
      await turns.run(() => fleet.client.ask(sendEvent, { tag, data }, 60_000));
      return tag;
    }
    const answered = () => until("a return for each event", () => counts.returns >= sentAt.size, 5);
    try {
      const alone = await medianOf(run.rounds(51), async () => {
        await fleet.settle();
        const tag = await send();
        await answered();
        return delays.get(tag) ?? Number.NaN;
      });
      const total = PER_SECOND * (run.quick ? 2 : 30);
      const sends: Promise<string>[] = [];
      const began = performance.now();
      for (; sends.length < total; await sleep(5))
        while (sends.length < Math.min(total, ((performance.now() - began) * PER_SECOND) / 1000))
          sends.push(send());
      const tags = await Promise.all(sends);
      await answered();
      check(
        counts.jobs === sentAt.size && delays.size === sentAt.size,
        `${sentAt.size} events got ${counts.jobs} jobs, for ${delays.size} of them.`,
      );
      const loaded = tags.map((tag) => delays.get(tag) ?? Number.NaN);
      const lastMs = loaded.at(-1) ?? Number.NaN;
      return [
        {
          work: "from sending an event to its reaction's job",
          brine: duration(alone),
          against: "",
          result: "",
          target: "",
        },
        {
          work: `${figure(total)} events at ${PER_SECOND} a second, each with a job`,
          brine: `${duration(median(loaded))} to the job`,
          against: "",
          result: `none lost; the last after ${duration(lastMs)}`,
          target: `none lost; the last within ${duration(MAX_LAG_MS)}`,
          met: lastMs <= MAX_LAG_MS,
        },
      ];
    } finally {
      listening.abort();
    }
  },
};
