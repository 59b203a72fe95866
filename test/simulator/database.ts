import { foldRuns, isJobEntry } from "../../libs/protocol/index.ts";
import { CursorMovedError, withLandmark } from "../../services/jobcache/database/cursor.ts";
import { asFirstStored } from "../../services/jobcache/projection/batch.ts";

/** Stands for PostgreSQL: each job's runs and the cursor, committed together. SQL would be too slow here. */
export class SimDatabase {
  cursor = { sequence: 0, time: 0 };
  landmarks = [];
  jobs = new Map();
  /** Each batch that the rows are made of, so that a test can give the same to a real database. */
  batches = [];
  readonly #world;

  constructor(world) {
    this.#world = world;
  }

  copy(): SimDatabase {
    const jobs = new Map(Array.from(this.jobs, ([jid, runs]) => [jid, new Map(runs)]));
    return Object.assign(new SimDatabase(this.#world), {
      cursor: this.cursor,
      landmarks: this.landmarks,
      jobs,
      batches: [...this.batches],
    });
  }

  #commit(from, entries) {
    if (from.sequence !== this.cursor.sequence || from.time !== this.cursor.time)
      throw new CursorMovedError("another process moved the projection's cursor");
    for (const entry of entries.map(asFirstStored).filter(isJobEntry)) {
      const { type, jid } = entry.event;
      if (type === "published" && this.jobs.has(jid)) continue;
      if (type === "published") this.jobs.set(jid, new Map());
      const runs = this.jobs.get(jid);
      if (runs)
        foldRuns(runs, entry, (minion, run, before) => this.#world.onProjected(jid, minion, run, before));
    }
    const { sequence, time } = entries.at(-1);
    this.landmarks = withLandmark(this.landmarks, from);
    this.cursor = { sequence, time };
    this.batches.push(entries);
    return { cursor: this.cursor, setAside: [] };
  }

  /** The `ProjectionStore` of one jobcache. A call takes time, and may take effect although the caller dies. */
  static storeOf(world, process) {
    const call = (work) => {
      if (!process.isAlive) return new Promise(() => undefined);
      const done = world.scheduler.sleep(world.dice.between(1, 10)).then(() => work(world.database));
      return done.finally(
        () => new Promise((resolve) => process.receiveAt(world.scheduler.now + 1, resolve)),
      );
    };
    return {
      readCursor: () => call((database) => database.cursor),
      readLandmarks: () => call((database) => database.landmarks),
      commit: (from, entries) => call((database) => database.#commit(from, entries)),
      readSetAside: async () => ({ setAside: 0, setAsideEvents: [] }),
    };
  }
}
