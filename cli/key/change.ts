import { changeKeys, type RequestOf } from "../../libs/protocol/index.ts";
import { dict } from "../../libs/python/index.ts";
import { ExitError } from "../errors.ts";
import { EXIT } from "../exit.ts";
import type { Operator } from "../operator.ts";
import { someOf } from "../terminal/wording.ts";
import type { KeyOptions } from "./command-line.ts";
import { confirm } from "./confirm.ts";
import { hasFingerprint, idMatches, idsByState, isFingerprint, type Key, STATES } from "./listing.ts";

export type KeyAction = RequestOf<typeof changeKeys>["action"];

/** So that a request stays under the bus's message limit. */
const KEYS_PER_REQUEST = 800;

/** Gives the ids whose keys changed. */
export async function changeInParts(
  { client }: Operator,
  action: KeyAction,
  keys: readonly Key[],
): Promise<Set<string>> {
  const changed = new Set<string>();
  for (let at = 0; at < keys.length; at += KEYS_PER_REQUEST) {
    const part = keys
      .slice(at, at + KEYS_PER_REQUEST)
      .map(({ minion, publicKey }) => ({ minion, publicKey }));
    for (const minion of (await client.ask(changeKeys, { action, keys: part }, 120_000)).changed)
      changed.add(minion);
  }
  return changed;
}

function eligibleStates(action: KeyAction, options: KeyOptions): Key["state"][] {
  if (action === "delete") return STATES;
  const opposite = action === "accept" ? "rejected" : "accepted";
  return [
    "unaccepted",
    ...(options["include-all"] || options[`include-${opposite}`] ? ([opposite] as const) : []),
    ...(options["include-denied"] ? (["denied"] as const) : []),
  ];
}

function choose(all: readonly Key[], action: KeyAction, match: string, options: KeyOptions): Key[] {
  // An id is its host's own choice, so one that looks like a fingerprint must never pass for that.
  const byFingerprint = isFingerprint(match);
  const named = all.filter((key) =>
    byFingerprint ? hasFingerprint(key, match) : idMatches(match, key.minion),
  );
  const { fingerprint = byFingerprint ? match : undefined } = options;
  const verified = named.filter((key) => fingerprint === undefined || hasFingerprint(key, fingerprint));
  if (fingerprint !== undefined && verified.length === 0) {
    const whose = byFingerprint ? "No key" : `No key of '${match}'`;
    const remedy = "Compare brine-key -F with what the host shows: another host may be claiming its id.";
    throw new ExitError(
      EXIT.failed,
      `${whose} has the fingerprint ${fingerprint}, so nothing was changed. ${remedy}`,
    );
  }
  const states = eligibleStates(action, options);
  const chosen = verified.filter(({ state }) => states.includes(state));
  if (action === "accept") refuseRivals(chosen);
  const barred = fingerprint !== undefined && chosen.length === 0 ? verified[0] : undefined;
  if (!barred || barred.state === `${action}ed`) return chosen;
  const remedy = `Add --include-${barred.state} to ${action} it.`;
  throw new ExitError(
    EXIT.failed,
    `That key of ${barred.minion} is ${barred.state}, so nothing was changed. ${remedy}`,
  );
}

function refuseRivals(keys: readonly Key[]): void {
  const seen = new Set<string>();
  for (const { minion } of keys) {
    if (!seen.has(minion)) seen.add(minion);
    else {
      const remedy = "Choose one with --fingerprint; brine-key -F lists them.";
      throw new ExitError(
        EXIT.failed,
        `Several keys claim the id ${minion}, so nothing was changed. ${remedy}`,
      );
    }
  }
}

export async function changeMatching(
  operator: Operator,
  all: readonly Key[],
  { action, match, options }: { action: KeyAction; match: string; options: KeyOptions },
): Promise<number> {
  const { printer, terminal } = operator;
  const say = (text: string): void => (options.quiet ? undefined : printer.remark(text));
  const done = `${action.replace(/e$/, "")}ed`;
  const keys = choose(all, action, match, options);
  if (keys.length === 0) {
    const states =
      action === "delete"
        ? ""
        : `${eligibleStates(action, options)
            .join(", ")
            .replace(/, (?=\w+$)/, " or ")} `;
    say(`The key glob '${match}' does not match any ${states}keys.`);
    if (printer.isJson) printer.print(dict());
    return EXIT.ok;
  }
  if (!options.quiet || !options.yes) {
    printer.remark(`The following keys are going to be ${done}:`);
    if (printer.isJson || options.quiet)
      printer.remark(keys.map(({ minion, state }) => `${minion} (${state})`).join("\n"));
    else printer.print(idsByState(keys), "key");
  }
  const agreed = options.yes || (await confirm(operator, action !== "delete"));
  const changed = agreed ? await changeInParts(operator, action, keys) : new Set();
  for (const minion of changed) say(`Key for minion ${minion} ${done}.`);
  if (printer.isJson) printer.print(idsByState(keys.filter(({ minion }) => changed.has(minion))));
  const missed = keys.filter(({ minion }) => !changed.has(minion)).map(({ minion }) => minion);
  if (!agreed || missed.length === 0) return EXIT.ok;
  terminal.tell(`Not ${done}, because their keys changed meanwhile: ${someOf(missed)}. See brine-key -L.`);
  return EXIT.failed;
}
