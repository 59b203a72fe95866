import { expect, test } from "vitest";
import { dict } from "../../../libs/python/index.ts";
import { compileTarget } from "../../../libs/targeting/index.ts";
import { FleetState } from "../../../services/master/state/fleet-state.ts";
import { candidatesFor, resolveRoster } from "../../../services/master/targets/roster.ts";

function fleetOf(others: number) {
  const state = new FleetState();
  let sequence = 0;
  const apply = (name: string, event: object) => state.apply({ name, event, sequence: ++sequence, time: 0 });
  const setKey = (id: string, keyState: string) => apply(id, { type: "key", state: keyState, publicKey: id });
  const setRole = (id: string, role: string) => apply(id, { type: "grains", grains: dict({ role }) });
  for (const id of ["web2", "web1", ...Array.from({ length: others }, (_, at) => `db${at}`)]) {
    setKey(id, "accepted");
    setRole(id, id.replace(/\d+/, ""));
  }
  const resolve = (expr: string) => {
    const target = compileTarget({ type: "compound", expr });
    return resolveRoster({ state }, target, candidatesFor({ state }, target));
  };
  return { setKey, setRole, resolve };
}

test("a grain target follows grains and keys as the log brings them", async () => {
  const { setKey, setRole, resolve } = fleetOf(30);
  expect((await resolve("G@role:web")).matched).toEqual(["web1", "web2"]);
  setRole("db7", "web");
  setKey("web1", "deleted");
  setKey("new", "accepted");
  expect(await resolve("G@role:web or L@db9,ghost")).toMatchObject({
    matched: ["db7", "db9", "web2"],
    unknown: ["ghost"],
    selection: { undecided: [{ reason: "it has not reported its grains yet", minions: ["new"] }] },
  });
});

test.each([
  [1000, 1002],
  [1001, 2],
])("a glob that rules out %i minions records the results of %i", async (others, recorded) => {
  const { matched, selection } = await fleetOf(others).resolve("web* and G@role:web");
  expect(matched).toEqual(["web1", "web2"]);
  expect(selection.groups.flatMap(({ minions }) => minions)).toHaveLength(recorded);
});
