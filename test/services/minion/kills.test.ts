import { expect, it } from "vitest";
import { Kills } from "../../../services/minion/jobs/kills.ts";

it("ends a job that its kill overtook, once however often the kill comes, and no other", () => {
  const [kills, ended] = [new Kills(), []];
  const [late, other] = ["1", "2"].map((jid) => ({ jid, terminate: (cause) => ended.push([jid, cause]) }));
  kills.note("1", "ann");
  kills.enforce(undefined);
  kills.enforce(other);
  kills.enforce(late);
  kills.note("1", "bo");
  kills.enforce(late);
  expect(ended).toEqual([["1", "ann cancelled it (jobs.cancel)"]]);
});
