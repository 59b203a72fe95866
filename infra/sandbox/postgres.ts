import { execFile, spawnSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import {
  chownSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  realpathSync,
  renameSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import { which } from "../../libs/host/system/index.ts";

/** A private PostgreSQL in a folder of its own. */

const run = promisify(execFile);
const DEBIAN_VERSIONS = "/usr/lib/postgresql";

/** The folder that holds the server's programs, if they are installed. */
export function findPostgres(): string | undefined {
  const onPath = which("initdb");
  if (onPath) return dirname(realpathSync(onPath));
  const versions = existsSync(DEBIAN_VERSIONS) ? readdirSync(DEBIAN_VERSIONS) : [];
  return versions
    .sort((a, b) => Number(b) - Number(a))
    .map((version) => join(DEBIAN_VERSIONS, version, "bin"))
    .find((folder) => existsSync(join(folder, "initdb")));
}

/** `nobody`, on every Linux. */
const UNPRIVILEGED_ID = 65_534;
const isRoot = (): boolean => process.getuid?.() === 0;

const AS_NOBODY = [`--reuid=${UNPRIVILEGED_ID}`, `--regid=${UNPRIVILEGED_ID}`, "--clear-groups"];

/** Without the last bit, access(2), which PostgreSQL uses, would not heed the capability. */
const keeping = (capability: string): string[] => [
  `--inh-caps=+${capability}`,
  `--ambient-caps=+${capability}`,
  "--securebits=+no_setuid_fixup",
];

/**
 * PostgreSQL refuses to run as root. To reach a folder under a private one, such as root's home, its user gets
 * the least capability that does it and that this system grants; no folder's mode is loosened.
 */
function unprivileged(argv: string[], folder: string): string[] {
  if (!isRoot()) return argv;
  const options = [[], keeping("dac_read_search"), keeping("dac_override")]
    .map((rights) => [...AS_NOBODY, ...rights])
    .find((each) => spawnSync("setpriv", [...each, "test", "-x", folder]).status === 0);
  if (options) return ["setpriv", ...options, ...argv];
  throw new Error(
    `PostgreSQL can't run as root, and no other user can reach ${folder}. Use a folder under /tmp, or --database embedded.`,
  );
}

export class PrivatePostgres {
  readonly #programs: string;
  readonly #folder: string;
  readonly #port: number;

  constructor(programs: string, folder: string, port: number) {
    this.#programs = programs;
    this.#folder = folder;
    this.#port = port;
  }

  get #passwordFile(): string {
    return join(this.#folder, "password");
  }

  get dataDir(): string {
    return join(this.#folder, "data");
  }

  /** Creates the cluster, unless it exists. */
  async initialise(): Promise<void> {
    if (existsSync(this.dataDir)) return;
    const unfinished = `${this.dataDir}.new`;
    rmSync(unfinished, { recursive: true, force: true });
    mkdirSync(this.#folder, { recursive: true });
    mkdirSync(unfinished, { mode: 0o700 });
    writeFileSync(this.#passwordFile, randomBytes(18).toString("hex"), { mode: 0o600 });
    if (isRoot())
      for (const path of [unfinished, this.#passwordFile]) chownSync(path, UNPRIVILEGED_ID, UNPRIVILEGED_ID);
    const options = [
      "-U",
      "brine",
      "-A",
      "scram-sha-256",
      `--pwfile=${this.#passwordFile}`,
      "-E",
      "UTF8",
      "--no-locale",
      "--no-sync",
    ];
    const [program = "", ...args] = unprivileged(
      [join(this.#programs, "initdb"), "-D", unfinished, ...options],
      this.#folder,
    );
    await run(program, args, { cwd: "/" });
    renameSync(unfinished, this.dataDir);
  }

  /** The command that runs the server in the foreground; its pid is the server's own. SIGINT stops it. */
  get argv(): string[] {
    const settings = ["listen_addresses=127.0.0.1", "unix_socket_directories=", "timezone=UTC"].flatMap(
      (setting) => ["-c", setting],
    );
    return unprivileged(
      [join(this.#programs, "postgres"), "-D", this.dataDir, "-p", String(this.#port), ...settings],
      this.#folder,
    );
  }

  get url(): string {
    return `postgres://brine:${readFileSync(this.#passwordFile, "utf8")}@127.0.0.1:${this.#port}/postgres`;
  }

  isReady(): Promise<boolean> {
    return run(join(this.#programs, "pg_isready"), [
      "-h",
      "127.0.0.1",
      "-p",
      String(this.#port),
      "-U",
      "brine",
      "-d",
      "postgres",
    ]).then(
      () => true,
      () => false,
    );
  }
}
