import * as v from "valibot";
import { validate } from "../../libs/protocol/index.ts";
import type { Term } from "./term.ts";

const serverReplySchema = v.object({
  server: v.object({ id: v.string(), name: v.string(), ver: v.optional(v.string(), "") }),
  statsz: v.optional(
    v.object({
      jetstream: v.optional(v.object({ config: v.optional(v.object({ max_storage: v.number() })) })),
    }),
  ),
});
type BrokerIdentity = v.InferOutput<typeof serverReplySchema>["server"] & { readonly quotaBytes: number };

/** Asks every broker that is up to name itself. */
export async function discoverBrokers(term: Pick<Term, "system">, waitMs: number): Promise<BrokerIdentity[]> {
  const found: BrokerIdentity[] = [];
  const alone = term.system.info?.cluster === undefined;
  for await (const reply of await term.system.requestMany("$SYS.REQ.SERVER.PING", "", {
    maxWait: alone ? 5000 : waitMs,
  })) {
    const { server, statsz } = validate(serverReplySchema, reply.json());
    found.push({ ...server, quotaBytes: statsz?.jetstream?.config?.max_storage ?? Number.POSITIVE_INFINITY });
    if (alone) break;
  }
  return found;
}
