import { randomInt } from "node:crypto";
import {
  anyValue,
  defineState,
  ExecutionError,
  flag,
  INVALID,
  optional,
  parameter,
  type StateContext,
  type StateModule,
  type StateResult,
  text,
  withDefault,
} from "../../execution/index.ts";
import { joinLines, matching, readLines, singleLine, splitLines } from "../../host/files/index.ts";
import {
  type CommandRunner,
  findUser,
  runTool,
  toBytes,
  toolFailure,
  tryTool,
  which,
} from "../../host/system/index.ts";
import { isEqual } from "../../python/index.ts";
import { accountName } from "../common/accounts.ts";
import { type Crontab, type Entry, findJobs, formatCrontab, jobEntry, parseCrontab } from "./crontab.ts";

const user = withDefault(accountName, "root");
const timeField = withDefault(matching("a crontab time field, such as */5", /^[\w*][\w*/,:~-]*$/), "*");
const special = optional(matching("a word such as @daily", /^@\w+$/));
const variableName = matching("the name of a variable", /^[A-Za-z_]\w*$/);
/** `false` stands for the command itself, and `None` for no identifier. */
const identifier = withDefault(
  parameter<string | false | null>(singleLine.expects, (value) =>
    value === false || value === null ? value : singleLine.convert(value),
  ),
  false,
);

/** What `random` chooses from, for minute, hour, day of month, month and day of week. */
const RANDOM_RANGES = [
  [0, 59],
  [0, 23],
  [1, 28],
  [1, 12],
  [0, 6],
] as const;

/** A value that was drawn before stays, for as long as it lies in the range. */
function chooseField(wanted: string, at: number, current = ""): string {
  const bounds = /^\d+:\d+$/.test(wanted) ? wanted.split(":").map(Number) : undefined;
  const range = wanted === "random" ? RANDOM_RANGES[at] : bounds;
  if (!range) return wanted;
  const [low, high] = [Math.min(...range), Math.max(...range)];
  const fits = /^\d+$/.test(current) && (!bounds || (Number(current) >= low && Number(current) <= high));
  return fits ? current : String(randomInt(low, high + 1));
}

/** Only root may name a user, even itself, to some versions of crontab. */
async function crontabCommand(name: string): Promise<string[] | undefined> {
  const account = await findUser(name);
  if (!account) return undefined;
  return account.uid === process.getuid?.() ? ["crontab"] : ["crontab", "-u", name];
}

async function readCrontab(name: string, context: StateContext): Promise<Crontab> {
  // In test mode, an earlier state may be due to install cron.
  return parseCrontab(context.test && !which("crontab") ? "" : await crontabText(name, context));
}

/** A user who doesn't exist has an empty one, which lets test mode look past an earlier `user.present`. */
export async function crontabText(name: string, context: CommandRunner): Promise<string> {
  const command = await crontabCommand(name);
  if (!command) return "";
  const listed = await tryTool(context, [...command, "-l"], { keepStrayBytes: true });
  // Any other failure must not pass for an empty crontab, which would then replace the real one.
  if (listed.retcode !== 0 && !/no crontab for|No such file/.test(listed.stderr))
    throw toolFailure("crontab", listed);
  return withCarriageReturns(listed.stdout, name);
}

/** Debian's crontab lists a carriage return as `\r`, and only its stored file tells the two apart. */
async function withCarriageReturns(listing: string, name: string): Promise<string> {
  if (!listing.includes("\\r")) return listing;
  const stored = await readLines(`/var/spool/cron/crontabs/${name}`).catch(() => []);
  const originals = new Map(stored.map((line) => [line.replaceAll("\r", "\\r"), line]));
  return joinLines(splitLines(listing).map((line) => originals.get(line) ?? line));
}

interface Edit {
  /** Begins each comment: `Cron` or `Cron env`. */
  readonly noun: string;
  readonly name: string;
  readonly user: string;
  readonly crontab: Crontab;
  /** Every entry that the state is about. */
  readonly found: Entry[];
}

async function commit(
  edit: Edit,
  entries: Entry[],
  outcome: string,
  context: StateContext,
): Promise<StateResult> {
  const command = await crontabCommand(edit.user);
  if (!command) throw new ExecutionError(`User '${edit.user}' does not exist, so it can have no crontab.`);
  await runTool(context, [...command, "-"], { stdin: toBytes(formatCrontab({ ...edit.crontab, entries })) });
  return {
    result: true,
    comment: `${edit.noun} ${edit.name} ${outcome}`,
    changes: new Map([[edit.user, edit.name]]),
  };
}

/** Leaves one entry, where the first stood. */
async function put(edit: Edit, entry: Entry, context: StateContext): Promise<StateResult> {
  const { noun, name, found, crontab } = edit;
  const [first, ...copies] = found;
  if (entry === first && copies.length === 0)
    return { result: true, comment: `${noun} ${name} already present` };
  if (context.test)
    return { result: null, comment: `${noun} ${name} is set to be ${first ? "updated" : "added"}` };
  const entries = crontab.entries.filter((known) => !copies.includes(known));
  // A variable holds only for the jobs below it.
  const firstJob = entry.variable ? entries.findIndex(({ job }) => job) : -1;
  if (first) entries[entries.indexOf(first)] = entry;
  else entries.splice(firstJob < 0 ? entries.length : firstJob, 0, entry);
  return commit(edit, entries, first ? "updated" : `added to ${edit.user}'s crontab`, context);
}

async function drop(edit: Edit, context: StateContext): Promise<StateResult> {
  const subject = `${edit.noun} ${edit.name}`;
  if (edit.found.length === 0)
    return { result: true, comment: `${subject} ${context.test ? "is" : "already"} absent` };
  if (context.test) return { result: null, comment: `${subject} is set to be removed` };
  const entries = edit.crontab.entries.filter((entry) => !edit.found.includes(entry));
  return commit(edit, entries, `removed from ${edit.user}'s crontab`, context);
}

async function locateJob(
  named: { name: string; user: string; identifier: string | false | null },
  context: StateContext,
) {
  const id = (named.identifier === false ? named.name : named.identifier) || undefined;
  const crontab = await readCrontab(named.user, context);
  return { ...named, noun: "Cron", id, crontab, ...findJobs(crontab, named.name, id) };
}

async function locateVariable(named: { name: string; user: string }, context: StateContext): Promise<Edit> {
  const crontab = await readCrontab(named.user, context);
  const found = crontab.entries.filter(({ variable }) => variable?.name === named.name);
  return { ...named, noun: "Cron env", crontab, found };
}

const command = parameter("a command on one line", (value) => singleLine.convert(value) || INVALID);
const timeParams = {
  minute: timeField,
  hour: timeField,
  daymonth: timeField,
  month: timeField,
  dayweek: timeField,
};

export const states: StateModule = {
  present: defineState({
    doc: "Keeps one job in a user's crontab.",
    strict: true,
    params: {
      name: command,
      user,
      ...timeParams,
      comment: optional(text),
      commented: withDefault(flag, false),
      identifier,
      special,
    },
    async apply(named, context) {
      const edit = await locateJob(named, context);
      // One command may well run at several times, so only an identifier marks two entries as one job.
      const found = edit.identified.length > 0 ? edit.identified : edit.nameless.slice(0, 1);
      const [first] = found;
      const current = first?.job;
      const fields = [named.minute, named.hour, named.daymonth, named.month, named.dayweek];
      const entry = jobEntry({
        schedule: named.special
          ? [named.special]
          : fields.map((field, at) => chooseField(field.toLowerCase(), at, current?.schedule[at])),
        command: named.name,
        identifier: edit.id,
        comment: named.comment?.trim() ?? current?.comment,
        commented: named.commented,
      });
      const isRight = current && isEqual(jobEntry(current).lines, entry.lines);
      return put({ ...edit, found }, isRight ? first : entry, context);
    },
  }),
  absent: defineState({
    doc: "Removes a job from a user's crontab.",
    // A state turned from present to absent keeps its other arguments, which don't help to find the job.
    params: { name: command, user, identifier, special, ...timeParams, comment: optional(anyValue) },
    async apply(named, context) {
      const edit = await locateJob(named, context);
      const isMeant = ({ job }: Entry) => !named.special || job?.schedule[0] === named.special;
      return drop({ ...edit, found: [...edit.identified, ...edit.nameless].filter(isMeant) }, context);
    },
  }),
  env_present: defineState({
    doc: "Sets a variable in a user's crontab.",
    strict: true,
    params: { name: variableName, value: optional(singleLine), user },
    async apply(named, context) {
      const edit = await locateVariable(named, context);
      const variable = { name: named.name, value: named.value || '""' };
      const [first] = edit.found;
      const entry = { variable, lines: [`${variable.name}=${variable.value}`] };
      return put(edit, first?.variable?.value === variable.value ? first : entry, context);
    },
  }),
  env_absent: defineState({
    doc: "Removes a variable from a user's crontab.",
    strict: true,
    params: { name: variableName, user },
    apply: async (named, context) => drop(await locateVariable(named, context), context),
  }),
};
