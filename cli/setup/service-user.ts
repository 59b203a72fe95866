import { spawnSync } from "node:child_process";
import { chmodSync, chownSync, lchownSync, readdirSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import { SYSTEM_CONFIG_DIR } from "../../libs/config/index.ts";
import { ExitError, UsageError } from "../errors.ts";
import { EXIT } from "../exit.ts";
import { ownName, say } from "./installation.ts";

const SYSTEM_USER = "brine";

function idsOf(name: string): { uid: number; gid: number } | undefined {
  const [uid, gid] = ["-u", "-g"].map((which) => spawnSync("id", [which, "--", name], { encoding: "utf8" }));
  return uid?.status === 0 ? { uid: Number(uid.stdout), gid: Number(gid?.stdout) } : undefined;
}

/** The account that the broker, the master and the jobcache run as. */
export class ServiceUser {
  readonly name: string;
  /** Absent when it is the user who runs set-up, and so owns everything already. */
  readonly #ids: { uid: number; gid: number } | undefined;

  constructor(chosen: string | undefined, configDir: string) {
    const isRoot = process.getuid?.() === 0;
    this.name = chosen ?? (isRoot && configDir === SYSTEM_CONFIG_DIR ? SYSTEM_USER : ownName());
    if (this.name === ownName()) return;
    if (!isRoot) throw new UsageError(`Only root can set the services up for the user ${this.name}.`);
    if (this.name === SYSTEM_USER && !idsOf(this.name)) addSystemUser();
    this.#ids = idsOf(this.name);
    if (!this.#ids) throw new UsageError(`There is no user "${this.name}". Create it, or name another.`);
  }

  /** Hands over files, and lets the user through the folders between them and `base`, which stay root's. */
  give(base: string, paths: readonly string[]): void {
    if (!this.#ids) return;
    const { uid, gid } = this.#ids;
    for (const path of paths) {
      // A store that was restored from another host may carry that host's ids.
      const stats = statSync(path);
      const inside = stats.isDirectory() && stats.uid !== uid ? readdirSync(path, { recursive: true }) : [];
      for (const each of inside) lchownSync(join(path, String(each)), uid, gid);
      chownSync(path, uid, gid);
      for (let up = dirname(path); up.startsWith(base) && up !== dirname(up); up = dirname(up)) {
        const { mode } = statSync(up);
        if ((mode & 0o011) !== 0o011) chmodSync(up, (mode & 0o7777) | 0o011);
      }
    }
  }

  /** Those of the paths that exist but that this user can't read. */
  unreadable(paths: readonly string[]): string[] {
    return paths.filter(
      (path) =>
        this.#ids &&
        statSync(path, { throwIfNoEntry: false }) &&
        spawnSync("test", ["-r", path], { ...this.#ids, cwd: "/" }).status !== 0,
    );
  }
}

function addSystemUser(): void {
  const options = ["--system", "--user-group", "--home-dir", "/nonexistent", "--shell", "/usr/sbin/nologin"];
  const { status, stderr, error } = spawnSync("useradd", [...options, SYSTEM_USER], { encoding: "utf8" });
  if (status !== 0) {
    const problem = `The user ${SYSTEM_USER} could not be made (${error?.message ?? stderr.trim()})`;
    throw new ExitError(EXIT.failed, `${problem}. Create it, or name another with --user.`);
  }
  say(`Made the system user ${SYSTEM_USER}.`);
}
