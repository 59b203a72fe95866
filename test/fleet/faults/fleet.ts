import { cpSync, readdirSync, rmSync } from "node:fs";
import { afterAll, beforeAll, expect } from "vitest";
import { findPostgres } from "../../../infra/sandbox/postgres.ts";
import { connectTo, readBusProfile, readCredential } from "../../../libs/bus/index.ts";
import { loadMasterConfig, masterPaths, operatorPaths } from "../../../libs/config/index.ts";
import { inboxOf, listMinions } from "../../../libs/protocol/index.ts";
import { until } from "../../support/commands.ts";
import { gate } from "../../support/marks.ts";
import { TestSandbox } from "../../support/sandbox.ts";
import { auditOnceSettled } from "../chaos/audit.ts";
import { Ledger } from "../chaos/ledger.ts";

export const lacksPostgres = findPostgres() === undefined;

/** A sandbox for one `describe` block, with the chaos test's ledger and audit. */
export class FaultFleet {
  sandbox: TestSandbox;
  ledger: Ledger;
  #gates = 0;

  constructor(minions: string[], args: string[] = []) {
    beforeAll(async () => {
      this.sandbox = await TestSandbox.up({ fleet: minions, args: ["--database", "postgres", ...args] });
      this.ledger = new Ledger(this.sandbox, minions);
    });
    afterAll(() => this.sandbox?.destroy());
  }

  /** Publishes a job that runs until `finish()`, and waits until it has begun on the roster's first minion. */
  async holdJob(roster: string[], options = {}) {
    const ending = gate(this.sandbox, String(++this.#gates));
    const job = await this.ledger.publish(roster, options, ending.command);
    await until(() => this.ledger.timesRun(job, roster[0]) > 0);
    return { job, finish: ending.open };
  }

  async expectJobsToRun(roster = this.ledger.minions): Promise<void> {
    const outcomes = await this.ledger.follow(await this.ledger.publish(roster));
    expect(outcomes).toEqual(allSucceeded(roster));
  }

  async expectCleanAudit(): Promise<void> {
    expect((await auditOnceSettled(this.ledger)).violations).toEqual([]);
  }

  untilSpooled({ jid }, minion: string, part: "sent" | "unsent"): Promise<string> {
    return until(() =>
      readdirSync(this.ledger.spoolOf(minion, part)).find((file) => file.startsWith(`${jid}.return`)),
    );
  }

  /** Waits until the master knows exactly these minions to be connected. */
  async untilConnected(minions = this.ledger.minions): Promise<void> {
    await until(async () => {
      const listed = await this.sandbox.client.ask(listMinions, {}, 1000);
      return listed.every(({ minion, connected }) => connected === minions.includes(minion));
    }, `${minions} to be connected`);
  }

  /** Copies the broker's store as it is now. The function that it gives puts that back, while the broker is stopped. */
  copyBrokerStore(): () => void {
    const store = masterPaths(loadMasterConfig(this.sandbox.dir)).brokerStore;
    const copy = this.sandbox.path("store-copy");
    cpSync(store, copy, { recursive: true });
    return () => {
      rmSync(store, { recursive: true });
      cpSync(copy, store, { recursive: true });
      rmSync(copy, { recursive: true });
    };
  }

  /** A bare connection to one of the sandbox's brokers. */
  connect(credentialFile: string, brokerIndex = 0, operator = "probe") {
    const { brokers } = readBusProfile(operatorPaths(this.sandbox.dir).bus);
    return connectTo(brokers[brokerIndex], {
      credential: readCredential(this.sandbox.path(credentialFile), ""),
      name: "probe",
      inboxPrefix: inboxOf("operator", operator),
    });
  }
}

export function allSucceeded(minions: readonly string[]): Record<string, string> {
  return Object.fromEntries(minions.map((minion) => [minion, "succeeded"]));
}

/** Prints how long a recovery took. It is a measurement, and nothing is asserted of it. */
export async function timed(what: string, recover: () => Promise<unknown>): Promise<void> {
  const began = performance.now();
  await recover();
  process.stdout.write(`${what}: ${((performance.now() - began) / 1000).toFixed(1)} s\n`);
}
