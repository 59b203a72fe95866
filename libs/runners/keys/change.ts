import { someOf } from "../../output/wording.ts";
import { changeKeys, listKeys, RequestError, type Requester, type RequestOf } from "../../protocol/index.ts";
import type { RunnerContext, RunnerResult } from "../runner.ts";
import {
  hasFingerprint,
  idMatches,
  idsByState,
  isFingerprint,
  type Key,
  SECTIONS,
  STATES,
} from "./listing.ts";

export type KeyAction = RequestOf<typeof changeKeys>["action"];

/** So that a request stays under the bus's message limit. */
const KEYS_PER_REQUEST = 800;

/** Gives the ids whose keys changed. */
export async function changeInParts(
  requester: Requester,
  action: KeyAction,
  keys: readonly Key[],
): Promise<Set<string>> {
  const changed = new Set<string>();
  for (let at = 0; at < keys.length; at += KEYS_PER_REQUEST) {
    const part = keys
      .slice(at, at + KEYS_PER_REQUEST)
      .map(({ minion, publicKey }) => ({ minion, publicKey }));
    for (const minion of (await requester.ask(changeKeys, { action, keys: part }, 120_000)).changed)
      changed.add(minion);
  }
  return changed;
}

export const DONE = { accept: "accepted", reject: "rejected", delete: "deleted" } as const;

/** Globs with commas between them, or a fingerprint; or ids under Salt's name for their state. */
type KeyMatch = string | ReadonlyMap<string, readonly string[]>;

interface KeyChoice {
  readonly match: KeyMatch;
  readonly include_accepted?: boolean;
  readonly include_rejected?: boolean;
  readonly include_denied?: boolean;
  readonly fingerprint?: string | undefined;
}

/** Its value is the matching ids by their state afterwards, as Salt's is. */
interface KeyChange extends RunnerResult {
  /** The states that a key had to be in. */
  readonly eligible: readonly Key["state"][];
  /** These two hold the keys as they were before. */
  readonly chosen: readonly Key[];
  readonly changed: readonly Key[];
}

export async function changeMatching(
  action: KeyAction,
  choice: KeyChoice,
  context: RunnerContext,
): Promise<KeyChange> {
  const { host, confirm } = context;
  const { keys: before } = await host.ask(listKeys, {});
  const named = before.filter(matcherOf(choice.match));
  const eligible = eligibleStates(action, choice);
  const chosen = choose(named, eligible, action, choice, context);
  const agreed = chosen.length > 0 && ((await confirm?.(chosen)) ?? true);
  const changedIds = agreed ? await changeInParts(host, action, chosen) : new Set();
  const missed = agreed ? chosen.map(({ minion }) => minion).filter((id) => !changedIds.has(id)) : [];
  const after = agreed ? (await host.ask(listKeys, {})).keys : before;
  const namedIds = new Set(named.map(({ minion }) => minion));
  const warning = `Not ${DONE[action]}, because their keys changed meanwhile: ${someOf(missed)}. See brine-key -L.`;
  return {
    value: idsByState(after.filter(({ minion }) => namedIds.has(minion))),
    outputter: "key",
    failed: missed.length > 0,
    warnings: missed.length > 0 ? [warning] : [],
    eligible,
    chosen,
    changed: chosen.filter(({ minion }) => changedIds.has(minion)),
  };
}

function eligibleStates(action: KeyAction, choice: KeyChoice): Key["state"][] {
  if (action === "delete") return STATES;
  const others = (["accepted", "rejected", "denied"] as const).filter((state) => choice[`include_${state}`]);
  return ["unaccepted", ...others];
}

function matcherOf(match: KeyMatch): (key: Key) => boolean {
  if (typeof match !== "string")
    return ({ state, minion }) => match.get(SECTIONS[state])?.includes(minion) ?? false;
  // An id is its host's own choice, so one that looks like a fingerprint must never pass for that.
  return isFingerprint(match) ? (key) => hasFingerprint(key, match) : (key) => idMatches(match, key.minion);
}

function refusal(problem: string, remedy: string): RequestError {
  return new RequestError("refused", `${problem}, so nothing was changed. ${remedy}`);
}

function asKeyword(parameter: string): string {
  return parameter === "fingerprint" ? "fingerprint=" : `${parameter}=True`;
}

function choose(
  named: readonly Key[],
  eligible: readonly Key["state"][],
  action: KeyAction,
  { match, fingerprint: given }: KeyChoice,
  { spell = asKeyword }: RunnerContext,
): Key[] {
  const byFingerprint = typeof match === "string" && isFingerprint(match);
  const fingerprint = given ?? (byFingerprint ? match : undefined);
  const verified = named.filter((key) => fingerprint === undefined || hasFingerprint(key, fingerprint));
  if (fingerprint !== undefined && verified.length === 0)
    throw refusal(
      `${byFingerprint ? "No key" : `No key of '${match}'`} has the fingerprint ${fingerprint}`,
      "Compare brine-key -F with what the host shows: another host may be claiming its id.",
    );
  const chosen = verified.filter(({ state }) => eligible.includes(state));
  const contested = action === "accept" ? firstRepeatedId(chosen) : undefined;
  if (contested !== undefined)
    throw refusal(
      `Several keys claim the id ${contested}`,
      `Choose one with ${spell("fingerprint")}; brine-key -F lists them.`,
    );
  const barred = fingerprint !== undefined && chosen.length === 0 ? verified[0] : undefined;
  if (!barred || barred.state === DONE[action]) return chosen;
  throw refusal(
    `That key of ${barred.minion} is ${barred.state}`,
    `Add ${spell(`include_${barred.state}`)} to ${action} it.`,
  );
}

function firstRepeatedId(keys: readonly Key[]): string | undefined {
  const seen = new Set<string>();
  for (const { minion } of keys) {
    if (seen.has(minion)) return minion;
    seen.add(minion);
  }
  return undefined;
}
