/** Every subject that Brine uses. docs/protocol.md describes them; `v1` is the wire format's version. */
const ROOT = "brine.v1";
const LOG = `${ROOT}.log`;

export const STREAM = "BRINE";

export const subjects = {
  log: `${LOG}.>`,
  /** One subject, so that a compare-and-set on it fences a second master. */
  job: `${LOG}.job`,
  /** A master writes here when it takes the lead, which fences the writes that another sends without waiting. */
  fence: `${LOG}.fence`,
  checkpoint: `${LOG}.checkpoint`,
  refusal: `${LOG}.audit.refusal`,
  rotation: `${LOG}.audit.rotation`,
  masterPart: `${LOG}.overflow`,
  connect: `${LOG}.presence.connect`,
  disconnect: `${LOG}.presence.disconnect`,
  observed: `${LOG}.presence.observed`,
  presence: `${LOG}.presence.*`,
  facts: `${LOG}.fact.>`,
  tagged: `${LOG}.tagged`,
  enrol: `${ROOT}.enrol`,
  /** Answered by the leading master only. */
  leader: `${ROOT}.service.leader`,
  /** Answered by the projecting jobcache only. */
  projection: `${ROOT}.service.projection`,
} as const;

/** Subjects that end in the name of one minion, operator or join file. */
export const families = {
  run: `${LOG}.run`,
  return: `${LOG}.return`,
  part: `${LOG}.part`,
  grains: `${LOG}.fact.grains`,
  mine: `${LOG}.fact.mine`,
  key: `${LOG}.fact.key`,
  operator: `${LOG}.fact.operator`,
  /** Ends in the id of a session or token. */
  token: `${LOG}.fact.token`,
  join: `${LOG}.fact.join`,
  papers: `${LOG}.fact.papers`,
  /** Ends in the name of an entry of the master's schedule. */
  schedule: `${LOG}.fact.schedule`,
  /** Ends in the jid of a runner that nobody waits for. */
  runner: `${LOG}.runner`,
  command: `${ROOT}.command`,
  output: `${ROOT}.output`,
  /** A minion's requests to the master, and the API's: no operator's credential, however old, can hear these. */
  ask: `${ROOT}.ask`,
  /** An operator's requests, by the right that they need. */
  read: `${ROOT}.master.read`,
  operate: `${ROOT}.master.operate`,
  administer: `${ROOT}.master.administer`,
  history: `${ROOT}.jobcache.read`,
  /** All the requests of a restricted credential. */
  restricted: `${ROOT}.master.restricted`,
} as const;

export type Family = keyof typeof families;

/** All that a minion may publish to. */
export const MINION_FAMILIES = ["run", "return", "part", "grains", "mine", "output", "ask"] as const;

export function subjectOf(family: Family, name: string): string {
  return `${families[family]}.${toToken(name)}`;
}

export function everySubjectOf(family: Family): string {
  return `${families[family]}.*`;
}

/** The name that a subject ends in. */
export function nameIn(subject: string): string {
  return decodeURIComponent(subject.slice(subject.lastIndexOf(".") + 1));
}

export function inboxOf(kind: "minion" | "operator" | "service" | "enrol", name: string): string {
  return `_INBOX.${kind}.${toToken(name)}`;
}

/** Percent-encodes a name into one subject token, so that dots and wildcards in it stay text. */
export function toToken(name: string): string {
  if (/^[\w-]+$/.test(name)) return name;
  return encodeURIComponent(name).replace(
    /[.*!~'()]/g,
    (mark) => `%${mark.charCodeAt(0).toString(16).toUpperCase()}`,
  );
}
