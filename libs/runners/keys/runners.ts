import {
  flag,
  INVALID,
  listOf,
  oneOf,
  optional,
  parameter,
  text,
  withDefault,
} from "../../execution/index.ts";
import { listKeys, type ReplyOf } from "../../protocol/index.ts";
import { type Dict, dict, isDict } from "../../python/index.ts";
import { defineRunner, type RunnerContext } from "../runner.ts";
import { changeMatching } from "./change.ts";
import { detailsByState, idMatches, idsByState, type Key, SECTIONS, STATES, statesNamed } from "./listing.ts";

/** Salt's `key.*` wheel functions, with its return shapes. */

/** Salt lists the master's own key under this name, in the section `local`. */
export const MASTER_KEY = "master.pub";

const globs = parameter("globs with commas between them, or a list of globs", (value) => {
  const items = listOf(text).convert(value);
  return items === INVALID ? INVALID : items.join(",");
});

const states = parameter(
  "accepted, unaccepted, rejected, denied or all",
  (value) => (typeof value === "string" && statesNamed(value)) || INVALID,
);

const idsBySection = parameter(
  `a mapping from any of ${Object.values(SECTIONS).join(", ")} to ids`,
  (value) => {
    if (!isDict(value)) return INVALID;
    const sections = new Map<string, string[]>();
    for (const [name, listed] of value) {
      const section = oneOf("local", ...Object.values(SECTIONS)).convert(name);
      const ids = listOf(text).convert(listed);
      if (section === INVALID || ids === INVALID) return INVALID;
      sections.set(section, ids);
    }
    return sections;
  },
);

async function show({ host }: RunnerContext, describe: (listing: ReplyOf<typeof listKeys>) => Dict) {
  return { value: describe(await host.ask(listKeys, {})), outputter: "key" as const };
}

function matching(keys: readonly Key[], match: string): Key[] {
  return keys.filter(({ minion }) => idMatches(match, minion));
}

function idsIn(keys: readonly Key[], chosen: Key["state"][]): Dict {
  const ids = idsByState(keys, chosen);
  return chosen.length === STATES.length ? ids.set("local", [MASTER_KEY]) : ids;
}

export const list = defineRunner({
  doc: "The ids whose keys are accepted, unaccepted, rejected or denied; or all.",
  right: "read",
  params: { match: states },
  run: ({ match }, context) => show(context, ({ keys }) => idsIn(keys, match)),
});

export const listAll = defineRunner({
  doc: "The ids of all keys, by state.",
  right: "read",
  params: {},
  run: (_, context) => show(context, ({ keys }) => idsIn(keys, STATES)),
});

export const nameMatch = defineRunner({
  doc: "The ids that match the globs, by the state of their keys.",
  right: "read",
  params: { match: globs },
  run: ({ match }, context) => show(context, ({ keys }) => idsByState(matching(keys, match))),
});

export const print = defineRunner({
  doc: "The public keys of the ids that match the globs.",
  right: "read",
  params: { match: globs },
  run: ({ match }, context) =>
    show(context, ({ keys }) => detailsByState(matching(keys, match), "publicKey")),
});

export const finger = defineRunner({
  doc: `The fingerprints of the ids that match the globs. The master's own has the name ${MASTER_KEY}.`,
  right: "read",
  params: { match: globs, hash_type: optional(oneOf("sha256")) },
  run: ({ match }, context) =>
    show(context, ({ keys, masterFingerprint }) => {
      const details = detailsByState(matching(keys, match), "fingerprint");
      return idMatches(match, MASTER_KEY)
        ? details.set("local", dict({ [MASTER_KEY]: masterFingerprint }))
        : details;
    }),
});

const included = withDefault(flag, false);
const ACCEPTING = { include_rejected: included, include_denied: included };
const REJECTING = { include_accepted: included, include_denied: included };
const fingerprint = optional(text);
const BY_FINGERPRINT = "With a fingerprint, it changes only that key, or fails.";

export const accept = defineRunner({
  doc: `Accepts the unaccepted keys that match the globs.\n${BY_FINGERPRINT}`,
  right: "administer",
  params: { match: globs, ...ACCEPTING, fingerprint },
  run: (choice, context) => changeMatching("accept", choice, context),
});

export const reject = defineRunner({
  doc: `Rejects the unaccepted keys that match the globs.\n${BY_FINGERPRINT}`,
  right: "administer",
  params: { match: globs, ...REJECTING, fingerprint },
  run: (choice, context) => changeMatching("reject", choice, context),
});

export const remove = defineRunner({
  doc: `Deletes the keys that match the globs, and disconnects those minions.\n${BY_FINGERPRINT}`,
  right: "administer",
  params: { match: globs, fingerprint },
  run: (choice, context) => changeMatching("delete", choice, context),
});

export const acceptDict = defineRunner({
  doc: "As key.accept, for ids by state, such as {minions_pre: [web01]}.",
  right: "administer",
  params: { match: idsBySection, ...ACCEPTING },
  run: (choice, context) => changeMatching("accept", choice, context),
});

export const rejectDict = defineRunner({
  doc: "As key.reject, for ids by state, such as {minions_pre: [web01]}.",
  right: "administer",
  params: { match: idsBySection, ...REJECTING },
  run: (choice, context) => changeMatching("reject", choice, context),
});

export const removeDict = defineRunner({
  doc: "As key.delete, for ids by state, such as {minions: [web01]}.",
  right: "administer",
  params: { match: idsBySection },
  run: (choice, context) => changeMatching("delete", choice, context),
});
