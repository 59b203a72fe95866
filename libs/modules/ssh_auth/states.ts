import { readFile } from "node:fs/promises";
import { dirname } from "node:path";
import {
  type ArgumentsOf,
  defineState,
  ExecutionError,
  listOf,
  optional,
  type StateContext,
  type StateModule,
  text,
  withDefault,
} from "../../execution/index.ts";
import { changed, unchanged } from "../../execution/state-outcome.ts";
import { joinLines, singleLine, splitLines } from "../../host/files/index.ts";
import { resolveSource } from "../../host/sources/index.ts";
import { findUser, toText, tryTool, which } from "../../host/system/index.ts";
import { accountName } from "../common/accounts.ts";
import { keyFilePath, readKeyFile, writeKeyFile } from "../common/key-file.ts";
import {
  type AuthorizedKey,
  checkedKey,
  formatKeyLine,
  grantsKey,
  parseKeyLine,
} from "../common/key-line.ts";

const params = {
  name: singleLine,
  user: accountName,
  // A key's data names its type, and no fingerprint is ever shown.
  enc: optional(text),
  fingerprint_hash_type: optional(text),
  comment: withDefault(singleLine, ""),
  source: optional(text),
  options: withDefault(listOf(singleLine), []),
  config: withDefault(text, ".ssh/authorized_keys"),
};
type Named = ArgumentsOf<typeof params>;

async function givenKeys(named: Named, context: StateContext): Promise<AuthorizedKey[]> {
  const options = named.options.join();
  if (!named.source) {
    const [key = "", comment = ""] = named.name.split(/\s+(.*)/);
    const given = parseKeyLine(named.name) ?? { options, type: "", key, comment };
    return [{ ...given, options: given.options || options, comment: given.comment || named.comment }];
  }
  const request = {
    name: named.name,
    source: [{ source: named.source }],
    skip_verify: true,
    keep_source: false,
  };
  const source = await resolveSource(request, context);
  const lines = splitLines(toText(await readFile(await source.fetch())));
  source.release?.();
  const keys = lines.flatMap((line, at) => {
    if (/^\s*(#|$)/.test(line)) return [];
    const key = parseKeyLine(line);
    if (!key) throw new ExecutionError(`Line ${at + 1} of ${source.location.shown} is not a public ssh key.`);
    return [{ ...key, options: key.options || options }];
  });
  if (keys.length === 0) throw new ExecutionError(`${source.location.shown} holds no public ssh key.`);
  return [...new Map(keys.map((key) => [key.key, key])).values()];
}

/** A user who doesn't exist has no keys, which lets test mode look past an earlier `user.present`. */
async function openKeys(named: Named, context: StateContext) {
  const user = await findUser(named.user);
  const path = user && keyFilePath(named.config, user);
  return {
    lines: user && path ? splitLines(await readKeyFile(path, user)) : [],
    async save(lines: string[]): Promise<void> {
      if (!user || !path)
        throw new ExecutionError(`Failed to add the ssh key. User '${named.user}' does not exist.`);
      await writeKeyFile(path, user, joinLines(lines));
      // Under SELinux, sshd reads only files that carry the right label.
      if (which("restorecon")) await tryTool(context, ["restorecon", dirname(path), path]);
    },
  };
}

function withKeys(before: string[], keys: AuthorizedKey[]) {
  const outcomes = new Map<string, string>();
  let lines = before;
  for (const key of keys) {
    const line = formatKeyLine(key);
    const copies = lines
      .flatMap((known) => parseKeyLine(known) ?? [])
      .filter((known) => known.key === key.key);
    if (copies.length > 0 && copies.every((copy) => formatKeyLine(copy) === line)) continue;
    outcomes.set(key.key, copies.length === 0 ? "New" : "Updated");
    lines =
      copies.length === 0
        ? [...lines, line]
        : lines.map((known) => (parseKeyLine(known)?.key === key.key ? line : known));
  }
  return { lines, outcomes };
}

const present = defineState({
  doc: "Keeps a key, or those of a source, among a user's authorized keys.",
  params,
  async apply(named, context) {
    const keys = (await givenKeys(named, context)).map(checkedKey);
    const file = await openKeys(named, context);
    const { lines, outcomes } = withKeys(file.lines, keys);
    const steps = Array.from(
      outcomes,
      ([key, outcome]) => `Set to ${outcome === "New" ? "add" : "update"}: ${key}\n`,
    );
    const isNew = [...outcomes.values()].includes("New");
    const name = named.source ? named.name : (keys[0]?.key ?? "");
    const subject = `The authorized host key ${name}`;
    if (steps.length === 0)
      return { result: true, comment: `${subject} is already present for user ${named.user}` };
    const outcome = isNew ? "added" : "updated";
    if (context.test) {
      const single = `Key ${name} for user ${named.user} is set to be ${outcome}`;
      return { result: null, comment: named.source ? steps.join("") : single };
    }
    await file.save(lines);
    const changes = new Map([[name, isNew ? "New" : "Updated"]]);
    return { result: true, comment: `${subject} for user ${named.user} was ${outcome}`, changes };
  },
});

const absent = defineState({
  doc: "Removes a key, or those of a source, from a user's authorized keys.",
  strict: true,
  params,
  async apply(named, context) {
    const keys = (await givenKeys(named, context)).map(({ key }) => key);
    const file = await openKeys(named, context);
    const kept = file.lines.filter((line) => !keys.some((key) => grantsKey(line, key)));
    if (kept.length === file.lines.length) {
      return { result: true, comment: context.test ? "Key is already absent" : "Key not present" };
    }
    const name = named.source ? named.name : (keys[0] ?? "");
    if (context.test)
      return { result: null, comment: `Key ${name} for user ${named.user} is set for removal` };
    await file.save(kept);
    return { result: true, comment: "Key removed", changes: new Map([[name, "Removed"]]) };
  },
});

const manage = defineState({
  doc: "Makes a user's authorized keys exactly these, and those of source. Comments in the file stay.",
  params: { ...params, ssh_keys: listOf(singleLine) },
  async apply(named, context) {
    const keys = named.source ? await givenKeys(named, context) : [];
    for (const name of named.ssh_keys)
      keys.push(...(await givenKeys({ ...named, name, source: undefined }, context)));
    const wanted = [...new Map(keys.map((key) => [key.key, checkedKey(key)])).values()];
    const file = await openKeys(named, context);
    // sshd may read a line that Brine can't, so such a line goes too.
    const keyOf = (line: string) => (/^\s*(#|$)/.test(line) ? undefined : (parseKeyLine(line)?.key ?? line));
    const isStray = (line: string) =>
      keyOf(line) !== undefined && !wanted.some(({ key }) => key === keyOf(line));
    const { lines, outcomes } = withKeys(
      file.lines.filter((line) => !isStray(line)),
      wanted,
    );
    for (const line of file.lines.filter(isStray)) outcomes.set(keyOf(line) ?? line, "Key removed");
    const subject = `The authorized keys of user ${named.user}`;
    if (outcomes.size === 0) return unchanged(`${subject} are in the correct state`);
    if (!context.test) await file.save(lines);
    return changed(context, `${subject} ${context.test ? "would be" : "were"} updated`, outcomes);
  },
});

export const states: StateModule = { present, absent, manage };
