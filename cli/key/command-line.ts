import { BACKENDS } from "../../libs/protocol/index.ts";
import type { CommandLine, Typed } from "../command-line.ts";
import { LOG_OPTION, OPERATOR_OPTIONS, UNSUPPORTED_EVERYWHERE } from "../common-options.ts";
import type { OptionValues } from "../parser.ts";
import { OUTPUT_OPTIONS } from "../terminal/output-options.ts";

const [KEYS, CHANGES, OPERATORS, TOKENS, JOIN_FILES] = [
  "Minions' keys (MATCH is globs, parted by commas):",
  "Changing keys:",
  "Operators:",
  "Tokens for the API:",
  "Join files:",
];

export const ACTIONS = {
  "list-all": { group: KEYS, type: "flag", alias: ["L"], describe: "List all keys (the default)" },
  list: {
    group: KEYS,
    type: "string",
    alias: ["l"],
    describe: "List accepted, unaccepted, rejected, denied or all",
  },
  accept: {
    group: KEYS,
    type: "string",
    alias: ["a"],
    describe: "Accept MATCH, or the key with this fingerprint",
  },
  "accept-all": { group: KEYS, type: "flag", alias: ["A"], describe: "Accept all unaccepted keys" },
  reject: { group: KEYS, type: "string", alias: ["r"], describe: "Reject MATCH" },
  "reject-all": { group: KEYS, type: "flag", alias: ["R"], describe: "Reject all unaccepted keys" },
  delete: {
    group: KEYS,
    type: "string",
    alias: ["d"],
    describe: "Delete MATCH, and disconnect those minions",
  },
  "delete-all": { group: KEYS, type: "flag", alias: ["D"], describe: "Delete all keys" },
  print: { group: KEYS, type: "string", alias: ["p"], describe: "Print the public keys of MATCH" },
  "print-all": { group: KEYS, type: "flag", alias: ["P"], describe: "Print all public keys" },
  finger: { group: KEYS, type: "string", alias: ["f"], describe: "Print the fingerprints of MATCH" },
  "finger-all": {
    group: KEYS,
    type: "flag",
    alias: ["F"],
    describe: "Print all fingerprints, the master's too",
  },
  "issue-operator": {
    group: OPERATORS,
    type: "string",
    describe: "Give this name a credential, voiding its last",
  },
  "revoke-operator": { group: OPERATORS, type: "string", describe: "Void this name's credential" },
  "list-operators": { group: OPERATORS, type: "flag", describe: "List operators and their roles" },
  "issue-token": { group: TOKENS, type: "string", describe: "Print a new token that acts as this user" },
  "revoke-token": {
    group: TOKENS,
    type: "string",
    describe: "Void the token with this id, or all of this user's",
  },
  "list-tokens": { group: TOKENS, type: "flag", describe: "List the tokens and sessions that are in force" },
  "issue-join-file": {
    group: JOIN_FILES,
    type: "string",
    describe: "Make a join file of this name, voiding its last; it takes --expires too",
  },
  "revoke-join-file": {
    group: JOIN_FILES,
    type: "string",
    describe: "Void this join file; init is the one that set-up wrote",
  },
  "list-join-files": { group: JOIN_FILES, type: "flag", describe: "List join files, and when they expire" },
} as const;

const OPTIONS = {
  ...ACTIONS,
  yes: { group: CHANGES, type: "flag", alias: ["y"], describe: "Don't ask" },
  quiet: { group: CHANGES, type: "flag", alias: ["q"], describe: "Print nothing but errors and questions" },
  fingerprint: {
    group: CHANGES,
    type: "string",
    describe: "Change only the key with this fingerprint, or fail",
  },
  "include-all": {
    group: CHANGES,
    type: "flag",
    describe: "Also accept rejected keys, or reject accepted ones",
  },
  "include-accepted": { group: CHANGES, type: "flag", describe: "Also reject accepted keys" },
  "include-rejected": { group: CHANGES, type: "flag", describe: "Also accept rejected keys" },
  "include-denied": { group: CHANGES, type: "flag", describe: "Also accept or reject denied keys" },
  role: {
    group: OPERATORS,
    type: "string",
    choices: ["admin", "operator", "read-only", "restricted"],
    describe: "The new credential's rights (default operator)",
  },
  "credential-file": {
    group: OPERATORS,
    type: "string",
    describe: "The new file to write that credential to",
  },
  expires: {
    group: TOKENS,
    type: "string",
    describe: "The new token's life, such as 90m, 12h or 30d (the default; 7d for a join file)",
  },
  eauth: {
    group: TOKENS,
    type: "string",
    choices: BACKENDS,
    describe: "Take the user's rules from this backend of external_auth, not from publisher_acl",
  },
  "join-file": { group: JOIN_FILES, type: "string", describe: "The new file to write it to" },
  ...OUTPUT_OPTIONS,
  ...OPERATOR_OPTIONS,
  "log-level": { ...LOG_OPTION["log-level"], alias: [] },
} as const;

export type KeyOptions = OptionValues<typeof OPTIONS>;

async function suggest(typed: Typed): Promise<string[]> {
  const { minionIds, operatorNames } = await import("../shell/suggestions.ts");
  const { option = "" } = typed;
  if (option === "list") return ["accepted", "unaccepted", "rejected", "denied", "all"];
  if (option === "revoke-operator") return operatorNames(typed);
  if (option === "accept" || option === "reject") return minionIds(typed, "unaccepted");
  return ["delete", "print", "finger"].includes(option) ? minionIds(typed, undefined) : [];
}

export const BRINE_KEY: CommandLine<typeof OPTIONS> = {
  name: "brine-key",
  usage: "[options]\n\nManages minions' keys, join files, operators' credentials and the API's tokens.",
  options: OPTIONS,
  unsupported: {
    ...UNSUPPORTED_EVERYWHERE,
    "-u --user": "Your credential decides your rights: see --credential.",
    "--rotate-aes-key": "Minions share no key, and a deleted one is cut off at once.",
    "--preserve-minions": "A deleted minion's jobs stay in history, and its grains and mine are forgotten.",
    "--gen-keys --gen-keys-dir --keysize": "A minion makes its own key: see brine-minion join.",
    "--gen-signature --priv --pub --signature-path --auto-create": "The join file names the master's key.",
  },
  examples: [
    ["brine-key -L", "List all keys"],
    [
      "brine-key -a web01 --fingerprint 3f:9a:...",
      "Accept web01 if it has the fingerprint that its host showed",
    ],
    ["brine-key -y -d 'old*,spare01'", "Delete keys without being asked"],
    [
      "brine-key --issue-operator ann --role read-only --credential-file ann.creds",
      "Let Ann look, but not run jobs",
    ],
  ],
  suggest,
};
