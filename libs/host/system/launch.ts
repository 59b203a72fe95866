import { accessSync, constants, statSync } from "node:fs";
import { homedir } from "node:os";
import { isAbsolute } from "node:path";
import { type CommandSpec, ExecutionError, NotThereError } from "../../execution/index.ts";
import { findGroup, findUser, groupIdsOf, type User } from "./accounts.ts";
import { spawnable } from "./text-bytes.ts";
import { which } from "./which.ts";

export interface Command extends CommandSpec {
  /** Leaves the minion's locale in place, where commands otherwise get the C locale. */
  readonly keepLocale?: boolean;
  /** Python's name for it; UTF-8 by default. */
  readonly outputEncoding?: string;
  /** Decodes the output with `toText`, for output that is written back. */
  readonly keepStrayBytes?: boolean;
}

/** What to hand to `spawn`. */
export interface Launch {
  readonly file: string;
  readonly args: string[];
  readonly options: { argv0?: string; cwd: string; env: NodeJS.ProcessEnv; uid?: number; gid?: number };
  /** Set when the command runs as someone else. */
  readonly foreignUid?: number;
}

interface Identity {
  readonly uid: number;
  readonly gid: number;
  readonly groups: number[];
}

const LOCALE_CATEGORIES =
  "CTYPE NUMERIC TIME COLLATE MONETARY MESSAGES PAPER NAME ADDRESS TELEPHONE MEASUREMENT IDENTIFICATION";

export async function planLaunch(command: Command): Promise<Launch> {
  const user = command.runas === undefined ? undefined : await findUser(command.runas);
  if (command.runas !== undefined && !user)
    throw new ExecutionError(`User '${command.runas}' is not available`);
  const identity = await identityFor(user, command.group);
  const cwd = workingFolder(command.cwd, user);
  const env = environmentFor(command, user);
  const [name = "", ...args] = command.argv;
  if ([...command.argv, ...Object.entries(env).flat()].some((word) => word?.includes("\0"))) {
    throw new ExecutionError(
      "A command and its environment can't hold a NUL character. Pass such data on stdin.",
    );
  }
  const program = which(name, env.PATH ?? "", cwd);
  if (!program)
    throw new NotThereError(`Unable to run command '${name}': no such program, or not executable.`, name);

  // Each wrapper replaces itself with the next, so the pid stays the command's own.
  const wrappers: string[] = [];
  const needsGroups = identity?.groups.some((gid) => gid !== identity.gid);
  if (identity && needsGroups) wrappers.push(...switchIdentity(identity));
  if (command.umask !== undefined) {
    wrappers.push("/bin/sh", "-c", `umask 0${command.umask.toString(8)} && exec "$@"`, "sh");
  }
  const [file = program, ...rest] = spawnable([...wrappers, program, ...args]);
  const ids = identity && !needsGroups ? { uid: identity.uid, gid: identity.gid } : {};
  return {
    file,
    args: rest,
    options: { argv0: file === program ? name : file, cwd, env, ...ids },
    foreignUid: identity?.uid === process.getuid?.() ? undefined : identity?.uid,
  };
}

/** Gives `undefined` when this process's identity will do. */
async function identityFor(user: User | undefined, groupName?: string): Promise<Identity | undefined> {
  const group = groupName === undefined ? undefined : await findGroup(groupName);
  if (groupName !== undefined && !group) throw new ExecutionError(`Group '${groupName}' is not available`);
  const own = { uid: process.getuid?.() ?? 0, gid: process.getgid?.() ?? 0 };
  const uid = user?.uid ?? own.uid;
  const gid = group?.gid ?? (user && user.uid !== own.uid ? user.gid : own.gid);
  if (uid === own.uid && gid === own.gid) return undefined;
  if (own.uid !== 0) {
    throw new ExecutionError("Only a minion that runs as root can run a command as another user or group.");
  }
  return { uid, gid, groups: user ? await groupIdsOf(user) : (process.getgroups?.() ?? []) };
}

/** Node drops all supplementary groups when it changes user, so `setpriv` does it when there are some. */
function switchIdentity({ uid, gid, groups }: Identity): string[] {
  const setpriv = which("setpriv");
  if (!setpriv) {
    throw new ExecutionError(
      "Giving a command its user's groups needs the setpriv program. Install util-linux.",
    );
  }
  return [setpriv, `--reuid=${uid}`, `--regid=${gid}`, `--groups=${groups.join(",")}`, "--"];
}

function workingFolder(cwd: string | undefined, user: User | undefined): string {
  if (!cwd) {
    const home = user?.home ?? homedir();
    return isUsableFolder(home) ? home : "/";
  }
  if (isUsableFolder(cwd)) return cwd;
  throw new ExecutionError(`Specified cwd '${cwd}' either not absolute or does not exist`);
}

function isUsableFolder(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return isAbsolute(path) && statSync(path).isDirectory();
  } catch {
    return false;
  }
}

function environmentFor(command: Command, user: User | undefined): NodeJS.ProcessEnv {
  const env: NodeJS.ProcessEnv = command.cleanEnv ? {} : { ...process.env };
  // With it, a command could tell systemd that the minion is ready, or stopping.
  delete env.NOTIFY_SOCKET;
  if (!command.keepLocale) {
    for (const category of LOCALE_CATEGORIES.split(" ")) env[`LC_${category}`] = "C";
    env.LANGUAGE = "C";
  }
  const account = user && { HOME: user.home, USER: user.name, LOGNAME: user.name };
  return Object.assign(env, account, command.env);
}
