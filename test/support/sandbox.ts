import { existsSync } from "node:fs";
import pg from "pg";
import { BrineClient } from "../../libs/client/index.ts";
import { isAlive, PACKAGE_ROOT, runCommand, startCommand, until } from "./commands.ts";
import { ScratchFolder } from "./scratch-folder.ts";

/** A real fleet in a scratch folder, driven through the real commands. They must be built first. */
export class TestSandbox extends ScratchFolder {
  readonly #root: string;
  #client: BrineClient | undefined;

  /** `root` is the installation whose commands it runs. */
  constructor(root = PACKAGE_ROOT, dir?: string) {
    super(dir);
    this.#root = root;
  }

  /** `fleet` holds ids or `{id, grains, config}`; `files` are by path in the sandbox; `args` go to `brine-dev up`. */
  static async up({ fleet = [], master = {}, files = {}, args = [], root = PACKAGE_ROOT } = {}) {
    const sandbox = new TestSandbox(root);
    sandbox.write(
      "fleet.yaml",
      JSON.stringify(fleet.map((entry) => (typeof entry === "string" ? { id: entry } : entry))),
    );
    sandbox.write("master", typeof master === "string" ? master : JSON.stringify(master));
    for (const [path, text] of Object.entries(files)) sandbox.write(path, text);
    try {
      await sandbox.dev("up", ...args);
    } catch (error) {
      await sandbox.destroy();
      throw error;
    }
    return sandbox;
  }

  /** Empty when there is no such file. */
  override read(path) {
    return existsSync(this.path(path)) ? super.read(path) : "";
  }

  /** `brine-dev COMMAND DIR ...`, which must succeed. */
  async dev(command, ...args) {
    const result = await runCommand("brine-dev", [command, this.dir, ...args], { root: this.#root });
    if (result.code !== 0) throw new Error(`brine-dev ${command} ${args.join(" ")} failed: ${result.stderr}`);
    return result;
  }

  start(name) {
    return this.dev("start", name);
  }

  stop(name) {
    return this.dev("stop", name);
  }

  pid(name) {
    return Number(super.read(`run/${name}.pid`));
  }

  signal(name, signal) {
    process.kill(this.pid(name), signal);
  }

  /** kill -9, and waits until it is gone. */
  async kill(name) {
    const pid = this.pid(name);
    process.kill(pid, "SIGKILL");
    await until(() => !isAlive(pid));
  }

  /** Starts an operator's command on this sandbox, without waiting for it. */
  spawn(command, argv, options) {
    return startCommand(command, ["-c", this.dir, ...argv], { root: this.#root, ...options });
  }

  brine(...argv) {
    return this.spawn("brine", argv).done;
  }

  run(...argv) {
    return this.spawn("brine-run", argv).done;
  }

  key(...argv) {
    return this.spawn("brine-key", argv).done;
  }

  call(minion, ...argv) {
    return runCommand("brine-call", ["-c", this.path("minions", minion), ...argv], { root: this.#root });
  }

  /** What `brine` returns, by minion. */
  async returns(...argv) {
    return parsed(await this.brine("--static", "--out=json", ...argv));
  }

  async runJson(...argv) {
    return parsed(await this.run("--out=json", ...argv));
  }

  /** Publishes with `--async`, and gives the jid. */
  async publish(...argv) {
    const { stdout, stderr } = await this.brine("--async", ...argv);
    const jid = /\d{20}/.exec(stdout)?.[0];
    if (!jid) throw new Error(`Nothing was published: ${stdout}${stderr}`);
    return jid;
  }

  /** Each minion's outcome, from `jobs.outcomes`. */
  async outcomes(jid) {
    const runs = await this.runJson("jobs.outcomes", jid);
    return Object.fromEntries(Object.entries(runs).map(([minion, { outcome }]) => [minion, outcome]));
  }

  /** Waits for the job to close, and gives its outcomes. */
  closed(jid) {
    return until(async () => {
      const outcomes = await this.outcomes(jid);
      const all = Object.values(outcomes);
      return (
        all.length > 0 &&
        !all.some((outcome) => ["pending", "queued", "running"].includes(outcome)) &&
        outcomes
      );
    }, `job ${jid} to close`);
  }

  async status() {
    return parsed(await this.dev("status", "--out=json"));
  }

  async sql(text, values) {
    const url = /^postgres: (.*)$/m.exec(this.read("master.defaults"))?.[1];
    const client = new pg.Client({ connectionString: url });
    await client.connect();
    try {
      return (await client.query(text, values)).rows;
    } finally {
      await client.end();
    }
  }

  /** The library's client, for tests that need many jobs quickly. */
  get client() {
    this.#client ??= new BrineClient({ configDir: this.dir });
    return this.#client;
  }

  async destroy() {
    await this.#client?.close();
    await runCommand("brine-dev", ["down", this.dir], { root: this.#root });
    if (process.env.BRINE_KEEP_SANDBOX) process.stderr.write(`Kept ${this.dir}\n`);
    else this.remove();
  }
}

function parsed({ stdout, stderr, code }) {
  try {
    return JSON.parse(stdout);
  } catch (cause) {
    throw new Error(`Exit ${code}, and no JSON: ${stdout}${stderr}`, { cause });
  }
}
