import {
  type Connection,
  daemonConnectionName,
  type LogEvent,
  type Published,
  type Verdict,
} from "../../../libs/protocol/index.ts";
import { dict, type Value } from "../../../libs/python/index.ts";

/** Events as the master, the minions and the broker would write them. */

export interface Said {
  /** The minion that the subject names. */
  readonly name: string;
  readonly event: LogEvent;
}

export const jidOf = (number: number): string => String(20260101000000000000n + BigInt(number));

export function published(jid: string, roster: string[], fields: Partial<Published> = {}): Said {
  const event: Published = {
    type: "published",
    jid,
    user: "ann",
    calls: [{ fun: "test.ping", args: [], kwargs: dict() }],
    target: { type: "glob", expr: "*" },
    roster,
    timeoutSeconds: 5,
    release: { minions: roster, startBy: Date.UTC(2026, 0, 1) + 0.123 },
    verdicts: [],
    ...fields,
  };
  return { name: "", event };
}

export const calling = (...functions: string[]): Partial<Published> => ({
  calls: functions.map((fun) => ({ fun, args: [], kwargs: dict() })),
});

export function verdict(jid: string, name: string, outcome: Verdict["outcome"], session = 1): Said {
  const verdicts = [{ outcome, reason: `because ${outcome}`, minions: [name], instance: "one", session }];
  return { name: "", event: { type: "advanced", jid, verdicts } };
}

export function started(jid: string, name: string, session = 1): Said {
  return { name, event: { type: "started", jid, instance: "one", session, pid: 4242 } };
}

export function returned(jid: string, name: string, value: Value = true, retcode = 0): Said {
  return { name, event: { type: "returned", jid, retcode, success: true, value, durationMs: 0.25 } };
}

export function scheduled(jid: string, name: string, value: Value = true): Said {
  const call = { fun: "test.ping", args: [], kwargs: dict() };
  const run = { startedAt: Date.UTC(9000, 0), retcode: 0, success: true, value };
  return { name, event: { type: "scheduled", jid, name: "beat", call, ...run } };
}

export function key(name: string, state: "accepted" | "deleted" = "accepted", publicKey = `U${name}`): Said {
  const identity = { publicKey, exchangeKey: new Uint8Array(32) };
  return { name, event: { type: "key", state, ...identity, denied: [], revocations: [], by: "ann" } };
}

export function grains(name: string, values: Record<string, Value>): Said {
  return { name, event: { type: "grains", grains: dict(values) } };
}

export function connectionOf(name: string, session: number): Connection {
  const daemon = daemonConnectionName("one", session);
  return { id: `broker/${session}`, publicKey: `U${name}`, name: daemon, address: "192.0.2.7" };
}

export function connected(name: string, session = 1): Said {
  return { name: "", event: { type: "connected", connection: connectionOf(name, session) } };
}

export function disconnected(name: string, session = 1): Said {
  return {
    name: "",
    event: { type: "disconnected", connection: connectionOf(name, session), reason: "Client" },
  };
}

/** One state's entry in a state run's return. */
export function state(fun: string, id: string, fields: Record<string, Value> = {}): [string, Value] {
  const [module, action] = fun.split(".");
  const name = fields.name ?? id;
  const usual = {
    name,
    __id__: id,
    __sls__: "web",
    result: true,
    comment: "",
    changes: dict(),
    duration: 1.5,
  };
  return [`${module}_|-${id}_|-${name}_|-${action}`, dict({ ...usual, ...fields })];
}
