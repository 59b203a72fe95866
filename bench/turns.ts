import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { BrineFleet } from "./brine-fleet.ts";
import { type Report, verdictOf } from "./report.ts";
import { duration, type Finding, figure, type Row } from "./row.ts";
import { type Run, removeFolder } from "./run.ts";
import { SaltFleet } from "./salt-fleet.ts";

/** Gives each row its turn, so that one which fails or hangs costs the others nothing. */

const LIMIT_MINUTES = 15;
const LOG_LINES = 5;

/** The one fleet that is up. */
class Stage<Fleet extends { readonly dir: string }> {
  readonly #run: Run;
  readonly #create: (run: Run, name: string) => Fleet;
  #current: { name: string; part: Run; fleet: Fleet } | undefined;

  constructor(run: Run, create: (run: Run, name: string) => Fleet) {
    this.#run = run;
    this.#create = create;
  }

  async fleet(name: string): Promise<Fleet> {
    if (this.#current?.name !== name) {
      await this.clear();
      const part = this.#run.part();
      this.#current = { name, part, fleet: this.#create(part, name) };
    }
    return this.#current.fleet;
  }

  /** Stops the fleet, and frees its disk space. */
  async clear(): Promise<void> {
    const current = this.#current;
    if (!current) return;
    await current.part.close();
    await removeFolder(current.fleet.dir);
    this.#current = undefined;
  }

  /** Gives nothing if the work fails. All that it started is then stopped, and it can start no more. */
  async turn<T>(title: string, row: Row, work: (run: Run) => Promise<T>): Promise<T | undefined> {
    const part = this.#run.part();
    const minutes = row.limitMinutes ?? LIMIT_MINUTES;
    let timer: NodeJS.Timeout | undefined;
    const limit = new Promise<never>((_, reject) => {
      timer = setTimeout(
        () => reject(new Error(`It had not ended after ${minutes} minutes.`)),
        minutes * 60_000,
      );
    });
    part.say(title);
    try {
      return await Promise.race([work(part), limit]);
    } catch (error) {
      this.#run.assertOpen();
      part.say(`${title} failed: ${error instanceof Error ? error.message : error}`);
      this.#showLogs();
      await part.close();
      await this.clear();
      return undefined;
    } finally {
      clearTimeout(timer);
    }
  }

  #showLogs(): void {
    if (!this.#current) return;
    for (const name of ["broker", "master", "jobcache", "database"]) {
      const log = join(this.#current.fleet.dir, "log", `${name}.log`);
      if (!existsSync(log)) continue;
      const lines = readFileSync(log).subarray(-3000).toString().trimEnd().split("\n");
      this.#run.say(`The end of the ${name}'s log:\n${lines.slice(-LOG_LINES).join("\n")}`);
    }
  }
}

export async function measureSalt(
  run: Run,
  report: Report,
  installation: string,
  rows: readonly Row[],
): Promise<Map<Row, number>> {
  const began = performance.now();
  const stage = new Stage(run, (part) => new SaltFleet(part, installation));
  report.saltVersion = await (await stage.fleet("salt")).version();
  const figures = new Map<Row, number>();
  for (const row of rows) {
    const rowBegan = performance.now();
    const measured = await stage.turn(`Salt: ${row.name}`, row, async (part) =>
      row.salt?.measure(await stage.fleet("salt"), part),
    );
    if (measured === undefined) {
      report.addProblem(`Salt failed in the row ${row.name}, whose ratio uses the recorded figure.`);
      continue;
    }
    figures.set(row, measured);
    run.say(`Salt's figure: ${figure(measured)}. That took ${duration(performance.now() - rowBegan)}`);
  }
  await stage.clear();
  report.addTime("Salt", performance.now() - began);
  return figures;
}

const FAILED: Finding = {
  work: "failed; see above",
  brine: "",
  against: "",
  result: "",
  target: "",
  met: false,
};

export async function measureBrine(
  run: Run,
  report: Report,
  rows: readonly Row[],
  salt: ReadonlyMap<Row, number>,
): Promise<void> {
  const stage = new Stage(run, (part, name) => new BrineFleet(part, name));
  for (const row of rows) {
    const began = performance.now();
    const findings = (await stage.turn(`Brine: ${row.name}`, row, (part) => {
      const fleet = async (name: string): Promise<BrineFleet> => {
        part.assertOpen();
        return stage.fleet(name);
      };
      return row.measure({ run: part, fleet }, salt.get(row) ?? row.salt?.recorded ?? Number.NaN);
    })) ?? [FAILED];
    const ms = performance.now() - began;
    report.addFindings(row.name, findings);
    report.addTime(row.name, ms);
    for (const finding of findings) {
      const { work, brine, against, result, target } = finding;
      const cells = [work, brine, against, result, target && `target: ${target}`, verdictOf(finding)];
      run.say(`${row.name}: ${cells.filter(Boolean).join("; ")}`);
    }
    run.say(`${row.name} took ${duration(ms)}`);
  }
}
