import type { Call, Principal } from "../../../libs/protocol/index.ts";
import { rightsUpTo, runOnMaster } from "../../../libs/protocol/index.ts";
import type { Gate } from "../access/gate.ts";
import { repeat, type Term } from "../term.ts";
import type { MasterSchedule } from "./master-schedule.ts";

/** Whoever may edit the master's config has these rights anyway. */
const SCHEDULE: Principal = { kind: "service", name: "schedule@master", rights: rightsUpTo("administer") };

/** Runs the runners of the master's `schedule`, whose code is loaded once there is one. */
export function keepSchedule(term: Term, gate: Gate): void {
  const run = (call: Call) => gate.requesterFor(SCHEDULE).ask(runOnMaster("administer"), call);
  let schedule: MasterSchedule | undefined;
  repeat(term, 1000, "The schedule", async () => {
    // The log's upkeep reads an edited config within seconds.
    if (!term.config.lastGood.opts.has("schedule") && term.state.schedule.size === 0) return;
    schedule ??= new (await import("./master-schedule.ts")).MasterSchedule(term, run);
    await schedule.advance();
  });
}
