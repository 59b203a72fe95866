/**
 * Faults to plant in a build of the simulator, to show that it finds them. Each replaces text in one file, and
 * names the violation that must follow. The product itself has no such switches.
 */
export const PLANTED = {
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
};
