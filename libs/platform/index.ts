import { type Clock, systemClock } from "./clock.ts";
import { type Disk, systemDisk } from "./disk.ts";
import { type Random, systemRandom } from "./random.ts";

export * from "./clock.ts";
export * from "./disk.ts";
export * from "./random.ts";

/** All that the bus's logic takes from the machine, besides its connections. The simulator brings its own. */
export interface Platform {
  readonly clock: Clock;
  readonly random: Random;
  readonly disk: Disk;
}

export const systemPlatform: Platform = { clock: systemClock, random: systemRandom, disk: systemDisk };
