import type { listKeys, ReplyOf } from "../../protocol/index.ts";
import type { Dict, Value } from "../../python/index.ts";
import { globMatches } from "../../python/index.ts";

export type Key = ReplyOf<typeof listKeys>["keys"][number];

/** Salt's name for each state, in its order. */
export const SECTIONS = {
  accepted: "minions",
  unaccepted: "minions_pre",
  rejected: "minions_rejected",
  denied: "minions_denied",
} as const;

export const STATES = Object.keys(SECTIONS) as Key["state"][];

/** Salt goes by the start of the word. */
export function statesNamed(word: string): Key["state"][] | undefined {
  if (word === "all") return STATES;
  const state = STATES.find((each) => word.replace(/^(pre|un).*/, "una").startsWith(each.slice(0, 3)));
  return state && [state];
}

/** Whether the text is a whole fingerprint, with or without its colons. */
export function isFingerprint(text: string): boolean {
  return /^([0-9a-f]{2}:?){31}[0-9a-f]{2}$/i.test(text);
}

export function hasFingerprint({ fingerprint }: Key, given: string): boolean {
  return fingerprint.replaceAll(":", "") === given.trim().replaceAll(":", "").toLowerCase();
}

export function idMatches(match: string, id: string): boolean {
  return match.split(",").some((glob) => globMatches(glob.trim(), id));
}

/** Ids by state, with a section for each of `states`; by default, for those that have a key. */
export function idsByState(keys: readonly Key[], states = statesOf(keys)): Dict {
  const idsIn = (state: Key["state"]): string[] =>
    keys.filter((key) => key.state === state).map((key) => key.minion);
  return new Map(states.map((state) => [SECTIONS[state], idsIn(state)]));
}

/** An id can have several denied keys, which share its line. */
export function detailsByState(keys: readonly Key[], field: "publicKey" | "fingerprint"): Dict {
  const sections = new Map<Value, Dict>(statesOf(keys).map((state) => [SECTIONS[state], new Map()]));
  for (const key of keys) {
    const section = sections.get(SECTIONS[key.state]);
    section?.set(
      key.minion,
      section.has(key.minion) ? `${section.get(key.minion)} ${key[field]}` : key[field],
    );
  }
  return sections;
}

function statesOf(keys: readonly Key[]): Key["state"][] {
  return STATES.filter((state) => keys.some((key) => key.state === state));
}
