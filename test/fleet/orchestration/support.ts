import { fromPlain, toPlain } from "../../../libs/python/index.ts";
import { RUNNERS, runRunner } from "../../../libs/runners/index.ts";

/** Runs a function of brine-run in this process, which is cheaper than the command. */
export async function run(client, fun, args = [], kwargs = {}, options = {}) {
  const call = { args: fromPlain(args), kwargs: fromPlain(kwargs) };
  return toPlain((await runRunner(RUNNERS.get(fun), call, client, options)).value);
}

export const start = async (client, mods, kwargs = {}) =>
  (await run(client, "state.orchestrate", [mods], kwargs, { isAsync: true })).jid;

export const byId = (results) =>
  Object.fromEntries(Object.values(results).map((step) => [step.__id__, step]));

export const resultsOf = (steps) =>
  Object.fromEntries(Object.entries(steps).map(([id, { result }]) => [id, result]));

/** Waits for the job's end, and gives its outcome and each step's result by its id. */
export async function finish(client, jid) {
  let value = null;
  const onUpdates = (updates) => {
    value = updates.find(({ result }) => result)?.result.value ?? value;
  };
  const { runs } = await client.follow(jid, { onUpdates, patienceMs: 120_000 });
  return { outcome: runs.get("/master").outcome, steps: byId(toPlain(value)) };
}

export const onMinion = (tgt, command, ...more) => ({
  "salt.function": [{ name: "cmd.run" }, { tgt }, { arg: [command] }, ...more],
});

export const onMaster = (command, ...more) => ({ "cmd.run": [{ name: command }, ...more] });

/** Writes orch/NAME.sls, in JSON that Jinja leaves alone. */
export function write(sandbox, name, steps): string {
  sandbox.write(`states/orch/${name}.sls`, JSON.stringify(steps, undefined, 1));
  return `orch.${name}`;
}
