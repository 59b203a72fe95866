import { execFile } from "node:child_process";
import { readFile } from "node:fs/promises";
import { unlessMissing } from "./errors.ts";

export interface User {
  readonly name: string;
  readonly passwd: string;
  readonly uid: number;
  readonly gid: number;
  readonly gecos: string;
  readonly home: string;
  readonly shell: string;
}

export interface Group {
  readonly name: string;
  readonly passwd: string;
  readonly gid: number;
  readonly members: string[];
}

type Database = "passwd" | "group";

/** A directory service that is down must not hold a job for long. */
const LOOKUP_TIMEOUT_MS = 30_000;

/** Text is a name and a number is an id. Nothing is cached, since a job may just have added the account. */
export async function findUser(nameOrUid: string | number): Promise<User | undefined> {
  const fields = await findEntry("passwd", nameOrUid);
  return fields && toUser(fields);
}

export async function findGroup(nameOrGid: string | number): Promise<Group | undefined> {
  const fields = await findEntry("group", nameOrGid);
  return fields && toGroup(fields);
}

export async function listUsers(): Promise<User[]> {
  return (await allEntries("passwd")).map(toUser);
}

export async function listGroups(): Promise<Group[]> {
  return (await allEntries("group")).map(toGroup);
}

/** The user's primary group, then the supplementary ones. */
export async function groupIdsOf(user: User): Promise<number[]> {
  const listed = await outputOf("id", ["-G", "--", user.name]);
  const ids = listed
    ? listed.trim().split(" ").map(Number)
    : (await listGroups()).filter((group) => group.members.includes(user.name)).map((group) => group.gid);
  return [...new Set([user.gid, ...ids])];
}

async function findEntry(database: Database, key: string | number): Promise<string[] | undefined> {
  const matches = (fields: string[]) => fields[typeof key === "number" ? 2 : 0] === String(key);
  const local = (await localEntries(database)).find(matches);
  if (local || key === "" || String(key).includes("\0")) return local;
  return parseEntries(await outputOf("getent", [database, "--", String(key)])).find(matches);
}

async function allEntries(database: Database): Promise<string[][]> {
  const listed = await outputOf("getent", [database]);
  return listed ? parseEntries(listed) : localEntries(database);
}

async function localEntries(database: Database): Promise<string[][]> {
  return parseEntries(await unlessMissing(readFile(`/etc/${database}`, "utf8")));
}

function parseEntries(text = ""): string[][] {
  return text
    .split("\n")
    .map((line) => line.split(":"))
    .filter(([name = "", , id = ""]) => /^[^#+-]/.test(name) && /^\d+$/.test(id));
}

function toUser([name = "", passwd = "", uid, gid, gecos = "", home = "", shell = ""]: string[]): User {
  return { name, passwd, uid: Number(uid), gid: Number(gid), gecos, home, shell };
}

function toGroup([name = "", passwd = "", gid, members = ""]: string[]): Group {
  return { name, passwd, gid: Number(gid), members: members.split(",").filter(Boolean) };
}

function outputOf(program: string, args: string[]): Promise<string | undefined> {
  return new Promise((resolve) => {
    execFile(program, args, { timeout: LOOKUP_TIMEOUT_MS, maxBuffer: 64 << 20 }, (error, stdout) =>
      resolve(error ? undefined : stdout),
    );
  });
}
