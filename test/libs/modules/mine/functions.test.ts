import { expect, test } from "vitest";
import type { Mine } from "../../../../libs/execution/index.ts";
import { scratchMinion } from "../../../support/scratch-minion.ts";

test("update reads every form of definition, and one failure stops no other", async () => {
  const minion = await scratchMinion({
    opts: {
      mine_functions: {
        "no.such": [],
        "test.ping": null,
        listed: [{ mine_function: "test.echo" }, "config"],
      },
    },
    pillar: {
      mine_functions: {
        listed: [{ mine_function: "test.echo" }, "pillar"],
        keyed: { mine_function: "test.echo", text: "k" },
        bad: { mine_function: "test.ping", word: "secret" },
      },
    },
  });
  expect(await minion.value("mine.update")).toBe(true);
  expect(await minion.value("mine.get", ["*", "test.ping,listed,keyed,bad"])).toEqual({
    "test.ping": { "test-minion": true },
    listed: { "test-minion": "config" },
    keyed: { "test-minion": "k" },
  });
  expect(minion.logged).toHaveLength(2);
  expect(minion.logged.join()).not.toContain("secret");
  expect(await minion.value("mine.valid")).not.toHaveProperty(["no.such"]);
});

test("entries are sent, targeted and deleted", async () => {
  const { value } = await scratchMinion({ pillar: { owner: "bo" } });
  await value("mine.send", ["banner"], { mine_function: "test.echo", text: "ready" });
  expect(await value("mine.get", ["owner:bo", "banner", "pillar"])).toEqual({ "test-minion": "ready" });
  expect(await value("mine.get", ["other", "banner"])).toEqual({});
  expect(await value("mine.get", ["*", "banner"], { exclude_minion: true })).toEqual({});
  await value("mine.delete", ["banner"]);
  expect(await value("mine.get", ["*", "banner"])).toEqual({});
});

test("allow_tgt travels with the entry, and not to the function", async () => {
  const stored: unknown[] = [];
  const mine: Mine = {
    get: async () => new Map(),
    remove: async () => {},
    store: async (entries) => void stored.push(...entries),
  };
  const minion = await scratchMinion({ host: { mine } });
  await minion.value("mine.send", ["test.ping"], { allow_tgt: ["a", "b"], allow_tgt_type: "list" });
  expect(stored).toEqual([["test.ping", { value: true, allow: { type: "list", expr: "a,b" } }]]);
});
