import type * as v from "valibot";
import { decode, encode, RequestError, validate } from "../../libs/protocol/index.ts";
import type { Master } from "./term.ts";

/** An orchestration's call, plan and results hold pillar, as may a reaction's action, so the log has them in a form that only masters can read. */

type Sealer = Pick<Master, "ownSeal">;

export function seal({ ownSeal }: Sealer, jid: string, key: string, data: unknown): Uint8Array {
  return ownSeal.close(encode(data), `orchestration ${jid} ${key}`);
}

export function unseal<T>(
  { ownSeal }: Sealer,
  jid: string,
  key: string,
  sealed: Uint8Array,
  schema: v.GenericSchema<unknown, T>,
): T {
  const opened = ownSeal.open(sealed, `orchestration ${jid} ${key}`);
  if (!opened)
    throw new RequestError(
      "refused",
      `The record of job ${jid} was sealed with another fleet's keys. Start it anew.`,
    );
  return validate(schema, decode(opened));
}
