import { appendFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { systemRandom } from "../../../libs/platform/index.ts";
import { dict } from "../../../libs/python/index.ts";
import { loadYaml } from "../../../libs/yaml/index.ts";
import { BeaconKeeper } from "../../../services/minion/automation/beacon-keeper.ts";
import { scratchFolder } from "../../libs/states/tree.ts";
import { until } from "../../support/commands.ts";

test("a beacon drops what a state run changed, however short, and pauses for a full spool", async () => {
  const path = join(scratchFolder(), "watched");
  const stopping = new AbortController();
  onTestFinished(() => stopping.abort());
  const [sent, timers, stateRuns, spool] = [[], [], { begun: 0, ended: 0 }, { backlog: 0 }];
  let now = 0;
  const after = (ms, action) => {
    timers.push({ ms, action });
    return { cancel() {} };
  };
  const keeper = new BeaconKeeper({
    ...{ config: { id: "web" }, host: { opts: dict() }, workshop: { stateRuns }, spool, log: { warn() {} } },
    ...{
      clock: { after, monotonic: () => now, wall: () => now },
      random: systemRandom,
      signal: stopping.signal,
    },
    outbox: { fire: async ({ tag, data }) => sent.push([tag, data.get("change") ?? data.get("error")]) },
  });
  /** Changes the file, and gives what the next look sends. */
  async function afterChange() {
    const { ms, action } = await until(() => timers.shift());
    appendFileSync(path, "x");
    now += ms;
    action();
    await until(() => timers.length > 0);
    return sent.splice(0);
  }
  appendFileSync(path, "x");
  expect(keeper.update(loadYaml(`inotify: [files: {${path}: }, disable_during_state_run: true]`))).toEqual(
    [],
  );
  const modified = [[`salt/beacon/web/inotify/${path}`, "IN_MODIFY"]];
  expect(await afterChange()).toEqual(modified);
  Object.assign(stateRuns, { begun: 1, ended: 1 });
  expect(await afterChange()).toEqual([]);
  expect(await afterChange()).toEqual(modified);
  spool.backlog = 10_000;
  expect(await afterChange()).toEqual([["salt/beacon/web/inotify/", expect.stringMatching(/pauses/)]]);
  expect(await afterChange()).toEqual([]);
});
