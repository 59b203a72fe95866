import { type LogEvent, nextJid, type Verdict } from "../libs/protocol/index.ts";
import { dict, type Value } from "../libs/python/index.ts";
import type { FedEntry } from "../services/jobcache/projection/batch.ts";

/** The log of a model fleet: a job every minute, on all minions, a tenth of them or one. */

export const FLEET_SIZE = 500;
export const JOB_SPACING_MS = 60_000;
const STATES_PER_RUN = 10;
const MINIONS = Array.from(
  { length: FLEET_SIZE },
  (_, at) => `web${String(at).padStart(4, "0")}.example.com`,
);

/** Ten jobs, repeated: the function, and how many minions it runs on. */
const ROUND: readonly (readonly [fun: string, minions: number])[] = [
  ["test.ping", FLEET_SIZE],
  ["cmd.run", 50],
  ["state.apply", 50],
  ["cmd.run", 1],
  ["service.status", 50],
  ["cmd.run_all", 50],
  ["cmd.run", 1],
  ["disk.usage", 50],
  ["state.apply", 1],
  ["cmd.run", 50],
];

interface Aside {
  readonly minion: string;
  readonly user: string;
  readonly fun: string;
  readonly file: string;
  readonly outcome: "succeeded" | "failed";
}

export const RARE: Aside = {
  minion: "db01.example.com",
  user: "bob",
  fun: "pkg.install",
  file: "salt://reactor/db.sls",
  outcome: "failed",
};

function returnOf(fun: string, seed: number): Value {
  const stdout = ` 09:14:02 up ${seed % 400} days,  3:12,  0 users,  load average: 0.${seed % 97}, 0.11, 0.09`;
  if (fun === "cmd.run") return stdout;
  if (fun === "cmd.run_all") return dict({ pid: seed % 65_536, retcode: 0, stdout, stderr: "" });
  if (fun === "disk.usage") {
    const usage = dict({ filesystem: "/dev/vda1", used: String(seed * 7919), capacity: `${seed % 100}%` });
    return dict({ "/": usage, "/var": usage, "/home": usage });
  }
  if (fun !== "state.apply") return true;
  return new Map(
    Array.from({ length: STATES_PER_RUN }, (_, at) => {
      const name = `/etc/app/conf.d/${at}.conf`;
      const luck = (seed * STATES_PER_RUN + at) % 97;
      const outcome = {
        result: luck === 0 ? null : luck !== 1,
        changes: dict(luck > 5 ? {} : { diff: `--- \n+++ \n@@ -1 +1 @@\n-workers 4\n+workers ${luck}\n` }),
        comment: `File ${name} ${luck > 5 ? "is in the correct state" : "updated"}`,
      };
      const fields = {
        name,
        ...outcome,
        __id__: `conf-${at}`,
        __sls__: "app",
        __run_num__: at,
        duration: 1.25,
      };
      return [`file_|-conf-${at}_|-${name}_|-managed`, dict(fields)];
    }),
  );
}

export class ModelLog {
  returns = 0;
  #jobs = 0;
  #sequence = 0;
  #time: number;
  readonly #sessions = new Map<string, number>();

  constructor(startTime: number) {
    this.#time = startTime;
  }

  #entry(name: string, event: LogEvent): FedEntry {
    this.#time = Math.round(this.#time * 1000 + 700) / 1000;
    return { sequence: ++this.#sequence, time: this.#time, name, event, subject: "" };
  }

  #reconnect(minion: string): FedEntry[] {
    const connectionOf = (session: number) => ({
      id: `broker/${minion}-${session}`,
      publicKey: `U${minion}`,
      name: `brine-minion model ${session}`,
      address: "192.0.2.7",
    });
    const session = this.#sessions.get(minion) ?? 0;
    this.#sessions.set(minion, session + 1);
    const ending: LogEvent = { type: "disconnected", connection: connectionOf(session), reason: "Client" };
    return [
      ...(session > 0 ? [this.#entry("", ending)] : []),
      this.#entry("", { type: "connected", connection: connectionOf(session + 1) }),
    ];
  }

  enrolment(): FedEntry[] {
    return MINIONS.flatMap((minion) => {
      const key = { publicKey: `U${minion}`, exchangeKey: new Uint8Array(32), denied: [], revocations: [] };
      return [
        this.#entry(minion, { type: "key", state: "accepted", ...key, by: "ann" }),
        ...this.#reconnect(minion),
        this.#entry(minion, { type: "grains", grains: dict({ id: minion, os: "Debian", osrelease: "12" }) }),
      ];
    });
  }

  /** A minion's event with its reaction, and a refusal. */
  #asides(jid: string, { minion, user, fun, file, outcome }: Aside): FedEntry[] {
    const tag = `app/${fun}`;
    const fired = this.#entry(minion, { type: "fired", id: jid, tag, data: dict(), firedAt: this.#time });
    const trigger = { file, sender: minion, id: jid, tag, sequence: fired.sequence, time: fired.time };
    const reactions = [{ jid, fun: "runner.test.arg", ending: { outcome } }];
    return [
      fired,
      this.#entry("", { type: "reacted", decisions: [{ trigger, reactions }] }),
      this.#entry("", { type: "refused", id: jid, user, action: fun, subject: minion, count: 1 }),
    ];
  }

  /** A job that has nothing in common with the others, for filters that match little. */
  rareJob(time: number): FedEntry[] {
    this.#time = time;
    const jid = nextJid("master", time);
    const { minion, user, fun } = RARE;
    const published = this.#entry("", {
      type: "published",
      jid,
      user,
      calls: [{ fun, args: [], kwargs: dict() }],
      target: { type: "list", expr: [minion] },
      roster: [minion],
      timeoutSeconds: 5,
      verdicts: [{ outcome: "unknown_minion", reason: "it has no key", minions: [minion] }],
    });
    return [published, ...this.#asides(jid, RARE)];
  }

  /** The next jobs, until they have this many returns. */
  jobsWith(returns: number): FedEntry[] {
    const entries: FedEntry[] = [];
    for (const end = this.returns + returns; this.returns < end; ) entries.push(...this.#nextJob());
    return entries;
  }

  /** One job from start to end, with one minion in a hundred offline, and a little else after it. */
  #nextJob(): FedEntry[] {
    const number = this.#jobs++;
    const [fun = "", size = 0] = ROUND[number % ROUND.length] ?? [];
    this.#time = (Math.floor(this.#time / JOB_SPACING_MS) + 1) * JOB_SPACING_MS;
    const jid = nextJid("master", this.#time);
    const roster = Array.from({ length: size }, (_, at) => MINIONS[(number * 37 + at) % FLEET_SIZE] ?? "");
    const offline = roster.filter((_, at) => (number + at) % 100 === 99);
    const online = roster.filter((minion) => !offline.includes(minion));
    const verdict: Verdict = {
      outcome: "not_connected",
      reason: "offline (connection closed)",
      minions: offline,
    };
    const undecided = size === FLEET_SIZE ? [{ reason: "no grains", minions: ["new01.example.com"] }] : [];
    const entries = [
      this.#entry("", {
        type: "published",
        jid,
        user: "ann",
        calls: [{ fun, args: fun.startsWith("cmd.") ? ["uptime"] : [], kwargs: dict() }],
        target: { type: "glob", expr: "web*" },
        roster,
        selection: { expanded: "web*", tree: 0, groups: [{ results: "t", minions: roster }], undecided },
        timeoutSeconds: 5,
        release: { minions: online, startBy: this.#time + 5000 },
        verdicts: offline.length > 0 ? [verdict] : [],
      }),
    ];
    // A quick read-only function has no `started` event.
    for (const minion of /^(cmd|state)\./.test(fun) ? online : [])
      entries.push(this.#entry(minion, { type: "started", jid, instance: "model", session: 1, pid: 4242 }));
    for (const minion of online) {
      const seed = this.returns++;
      const result = {
        retcode: Number(seed % 53 === 0),
        success: true,
        durationMs: 12,
        value: returnOf(fun, seed),
      };
      entries.push(this.#entry(minion, { type: "returned", jid, ...result }));
    }
    const minion = MINIONS[(number * number) % FLEET_SIZE] ?? "";
    const aside: Aside = { minion, user: "eve", fun, file: "salt://reactor/app.sls", outcome: "succeeded" };
    return [...entries, ...this.#reconnect(minion), ...this.#asides(jid, aside)];
  }
}
