/**
 * Faults to plant in a build of the simulator, to show that it finds them. Each replaces text in one file, and
 * names the violation that must follow. The product itself has no such switches.
 */
export const PLANTED = {
  "kill-sent-once": {
    file: "services/master/jobs/kill-courier.ts",
    replace: "for (const minion of event.kill ?? []) this.#deliver(minion);",
    by: "for (const minion of event.kill ?? []) { this.#deliver(minion); this.#term.state.kills.drop(minion, event.jid); }",
    faults: "broker crash",
    seeds: "5",
    shows: "still runs, although it was killed",
  },
  "job-outlives-key": {
    file: "services/master/keys/retirement.ts",
    replace: "retired && retired.count >",
    by: "false && retired.count >",
    faults: "minion rebuild",
    seeds: "1",
    shows: "ran on a host that took the id later",
  },
  "spool-drops-unacknowledged": {
    file: "services/minion/store/spool.ts",
    replace: "this.#log.debug(`The log didn't take",
    by: "this.#disk.remove(join(this.#unsent, name)); this.#log.debug(`The log didn't take",
    faults: "broker full disk",
    seeds: "1",
    shows: "its return is lost",
  },
  "follower-repeats-itself": {
    file: "libs/client/told-job.ts",
    replace: "told === before || (",
    by: "told === before || result || (",
    faults: "master (crash|reset)$",
    seeds: "1",
    shows: "reported its return 2 times",
  },
  "master-writes-nothing-back": {
    file: "services/master/ledger/write-back.ts",
    replace: "await writer.restore(entry);",
    by: "void entry;",
    faults: "broker lost tail",
    seeds: "3",
    shows: "is still",
  },
};
