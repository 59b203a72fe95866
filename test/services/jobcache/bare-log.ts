import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync, mkdtempSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { connect, type NatsConnection } from "nats";
import { ensureBroker } from "../../../infra/sandbox/index.ts";
import { freePort } from "../../../infra/sandbox/layout.ts";
import { createAuthority, writeBusFiles } from "../../../libs/authority/index.ts";
import { append, appendParts } from "../../../libs/bus/index.ts";
import { BrineClient } from "../../../libs/client/index.ts";
import { loadMasterConfig, type MasterConfig } from "../../../libs/config/index.ts";
import { systemClock } from "../../../libs/platform/index.ts";
import {
  encode,
  everySubjectOf,
  PART_BYTES,
  STREAM,
  subjectOf,
  subjects,
} from "../../../libs/protocol/index.ts";
import { until } from "../../support/commands.ts";
import type { Said } from "./events.ts";

/** A real broker with the log and no master, so that a test can write any event and trim at any point. */
export class BareLog {
  readonly dir = mkdtempSync(join(tmpdir(), "brine-log-"));
  connection!: NatsConnection;
  client!: BrineClient;
  #port = 0;
  #broker: ChildProcess | undefined;

  static async create(): Promise<BareLog> {
    const log = new BareLog();
    log.#port = await freePort();
    const config = log.config({});
    await writeBusFiles(config, await createAuthority(config, "ann"), {
      brokers: [`127.0.0.1:${log.#port}`],
    });
    await log.#start();
    log.client = new BrineClient({ configDir: log.dir });
    return log;
  }

  /** Writes the master's config file, and gives what it says. */
  config(settings: Record<string, unknown>): MasterConfig {
    writeFileSync(join(this.dir, "master"), JSON.stringify(settings));
    return loadMasterConfig(this.dir);
  }

  async #start(): Promise<void> {
    const options = ["-a", "127.0.0.1", "-p", String(this.#port), "-js", "-sd", join(this.dir, "store")];
    this.#broker = spawn(ensureBroker(console.log), options, { stdio: "ignore" });
    const plain = await until(() => connect({ servers: `127.0.0.1:${this.#port}`, reconnect: false }));
    this.connection = Object.assign(plain, { clock: systemClock });
  }

  async #stop(): Promise<void> {
    await this.connection.close();
    if (this.#broker?.kill("SIGTERM")) await once(this.#broker, "exit");
  }

  async deleteStream(): Promise<void> {
    await (await this.connection.jetstreamManager()).streams.delete(STREAM).catch(() => undefined);
  }

  async newStream(): Promise<void> {
    await this.deleteStream();
    await (await this.connection.jetstreamManager()).streams.add({ name: STREAM, subjects: [subjects.log] });
  }

  /** Gives the last one's sequence. */
  async write(...events: Said[]): Promise<number> {
    let sequence = 0;
    for (const said of events) sequence = await append(this.connection, ...(await this.#onTheWire(said)));
    return sequence;
  }

  async #onTheWire({ name, event }: Said): Promise<[string, Uint8Array]> {
    if ("connection" in event) {
      const { id, publicKey: user, name, address: host } = event.connection;
      const [server, cid] = id.split("/");
      const advisory = {
        server: { id: server },
        client: { id: Number(cid), user, name, host },
        reason: "Client",
      };
      const subject = event.type === "connected" ? subjects.connect : subjects.disconnect;
      return [subject, Buffer.from(JSON.stringify(advisory))];
    }
    const payload = encode(event);
    if (event.type === "key" || event.type === "grains") return [subjectOf(event.type, name), payload];
    if (!("value" in event)) return [name ? subjectOf("run", name) : subjects.job, payload];
    if (payload.length <= PART_BYTES) return [subjectOf("return", name), payload];
    const overflow = await appendParts(this.connection, subjectOf("part", name), encode(event.value));
    return [subjectOf("return", name), encode({ ...event, value: null, overflow })];
  }

  /** As the master trims. */
  async trimBefore(seq: number): Promise<void> {
    const { streams } = await this.connection.jetstreamManager();
    const ofMinions = (["run", "return", "part"] as const).map(everySubjectOf);
    for (const filter of [subjects.job, subjects.presence, ...ofMinions])
      await streams.purge(STREAM, { filter, seq });
  }

  /** Restarts the broker without what `work` wrote, as after a loss of power. */
  async loseTail(work: () => Promise<void>): Promise<void> {
    const [store, saved] = [join(this.dir, "store"), join(this.dir, "saved")];
    await this.#stop();
    cpSync(store, saved, { recursive: true });
    await this.#start();
    await work();
    await this.#stop();
    rmSync(store, { recursive: true });
    renameSync(saved, store);
    await this.#start();
  }

  async remove(): Promise<void> {
    await this.client.close();
    await this.#stop();
    rmSync(this.dir, { recursive: true, force: true });
  }
}
