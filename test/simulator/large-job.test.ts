import { expect, it } from "vitest";
import { nameIn, subjectOf } from "../../libs/protocol/index.ts";
import { SLICE } from "../../services/master/jobs/fan-out.ts";
import { Fleet } from "./fleet.ts";
import { keyOf } from "./papers.ts";
import { admit, command, PING, runJob } from "./workload.ts";
import { Host } from "./world/host.ts";

it("makes up for a large job's returns that go astray", { timeout: 600_000 }, async () => {
  const fleet = new Fleet(1);
  while (fleet.minions.length < SLICE + 10) {
    const id = `m${fleet.minions.length + 1}`;
    fleet.minions.push({ id, key: keyOf(id), host: new Host(fleet, id) });
  }
  const roster = fleet.minions.map(({ id }) => id);
  const toLose = new Set(["m1", "m99"].map((id) => subjectOf("return", id)));
  let returns = [];
  const run = async (calls, minions = roster) => {
    const job = { roster: minions, request: { calls } };
    returns = [];
    await runJob(fleet, job);
    expect(Array.from(job.concluded.values(), ({ outcome }) => outcome)).toEqual(
      minions.map(() => "succeeded"),
    );
    return returns.filter(({ reply }) => reply).map(({ subject }) => nameIn(subject));
  };
  const story = async () => {
    fleet.start();
    expect(await admit(fleet, fleet.minions)).toBe(true);
    const route = fleet.broker.route.bind(fleet.broker);
    fleet.broker.route = (message, from) => {
      if (message.subject.includes(".log.return.")) returns.push(message);
      if (!toLose.delete(message.subject)) route(message, from);
    };
    // Only the second attempts ask for an acknowledgement.
    expect((await run(PING)).sort()).toEqual(["m1", "m99"]);
    expect(returns).toHaveLength(roster.length + 2);
    expect(await run(PING, ["m2"])).toEqual(["m2"]);
    expect(await run(command(1))).toHaveLength(roster.length);
  };
  await fleet.scheduler.run(story());
  expect(fleet.effects).toHaveLength(roster.length);
  expect(fleet.violations).toEqual([]);
});
