import * as v from "valibot";
import { namesField, outcomeField } from "../../../libs/protocol/index.ts";
import { about, countsSchema, runSchema } from "../../../libs/replies/index.ts";
import { describeRefusal } from "../http/errors.ts";
import type { Api, Exchange } from "../http/route.ts";
import { EventStream } from "./event-stream.ts";
import { type Operation, operation } from "./operation.ts";
import { idOf, isAfter, PLACE_PATTERN, stepsOf } from "./places.ts";
import { describeRun, JOB_PATH } from "./shapes.ts";

const CLOSED = "closed";

const eventSchema = v.variant("type", [
  v.object({ type: v.literal("roster"), minions: namesField }),
  v.object({ type: v.literal("runs"), runs: v.array(runSchema) }),
  v.object({ type: v.literal("notice"), text: v.string() }),
  v.object({
    type: v.literal(CLOSED),
    counts: countsSchema,
    outcomes: v.record(v.string(), outcomeField),
  }),
  v.object({ type: v.literal("failure"), text: v.string() }),
]);
type JobEvent = v.InferOutput<typeof eventSchema>;

const lastId = (text: string) =>
  v.optional(
    about(
      text,
      v.pipe(v.string(), v.regex(new RegExp(`^(${PLACE_PATTERN}|${CLOSED})$`), "Expected an event's id")),
    ),
  );

export function jobEvents(api: Api): Operation {
  return operation(
    {
      name: "GET /v1/jobs/:jid/events",
      id: "followJob",
      summary: "Tells a job from its start until it is closed.",
      streams: true,
      path: JOB_PATH,
      query: {
        after: lastId("As Last-Event-ID, which wins over it."),
        token: v.optional(about("For a client that can set no header.", v.string())),
      },
      headers: { "last-event-id": lastId("Leaves out the events up to this one.") },
      reply: eventSchema,
    },
    async ({ path: { jid }, query, headers }, exchange) => {
      const after = headers["last-event-id"] ?? query.after;
      // That keeps a browser from connecting again.
      if (after === CLOSED) await exchange.reply.code(204).send();
      else await tellJob(api, exchange, jid, after);
      return undefined;
    },
  );
}

async function tellJob(api: Api, exchange: Exchange, jid: string, after: string | undefined): Promise<void> {
  const { client, signal } = exchange;
  const stream = new EventStream(exchange);
  const send = (event: JobEvent, id?: string): Promise<void> => stream.send(event, id);
  try {
    const { counts, runs } = await client.follow(jid, {
      signal,
      onNotice: (text) => void (stream.hasBegun && send({ type: "notice", text })),
      async onUpdates(updates, job, entry) {
        if (!stream.hasBegun && after === undefined)
          await send({ type: "roster", minions: Array.from(job.runs.keys()) });
        stream.begin();
        for (const { place, updates: changed } of stepsOf(updates, entry)) {
          if (place && after !== undefined && !isAfter(place, after)) continue;
          const described = changed.map(({ minion, run, result }) => describeRun(minion, run, result));
          await send({ type: "runs", runs: described }, place && idOf(place));
        }
      },
    });
    const outcomes = Object.fromEntries(Array.from(runs, ([minion, { outcome }]) => [minion, outcome]));
    await send({ type: CLOSED, counts, outcomes }, CLOSED);
  } catch (error) {
    if (!stream.hasBegun) throw error;
    const refusal = describeRefusal(error);
    if (refusal) await send({ type: "failure", text: refusal.return });
    else if (!signal.aborted) api.log.error({ err: error }, `Following job ${jid} failed.`);
  } finally {
    stream.end();
  }
}
