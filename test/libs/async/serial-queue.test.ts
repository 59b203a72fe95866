import { setImmediate } from "node:timers/promises";
import { describe, expect, it } from "vitest";
import { batched, SerialQueue, Turns } from "../../../libs/async/index.ts";

function gate() {
  let open = () => {};
  const opened = new Promise<void>((resolve) => {
    open = resolve;
  });
  return { open, opened };
}

describe("SerialQueue", () => {
  it("starts each piece when the one before has ended, even in failure", async () => {
    const queue = new SerialQueue();
    const { open, opened } = gate();
    const started: string[] = [];
    const first = queue.run(async () => {
      started.push("first");
      await opened;
      throw new Error("first failed");
    });
    const second = queue.run(() => started.push("second"));
    await setImmediate();
    expect([started, queue.isIdle]).toEqual([["first"], false]);
    open();
    await expect(first).rejects.toThrow("first failed");
    await queue.drained();
    expect([await second, queue.isIdle]).toEqual([2, true]);
  });
});

describe("Turns", () => {
  it("holds back only the work under the same key", async () => {
    const turns = new Turns();
    const { open, opened } = gate();
    const done: string[] = [];
    await turns.take("a", async () => done.push("earlier"));
    const held = [turns.take("a", () => opened), turns.take("a", async () => done.push("a"))];
    await turns.take("b", async () => done.push("b"));
    open();
    await Promise.all(held);
    expect(done).toEqual(["earlier", "b", "a"]);
  });
});

describe("batched", () => {
  it("does the items that arrive during a run in one further run", async () => {
    const { open, opened } = gate();
    const add = batched((items: string[]) => opened.then(() => items.join("")));
    const first = add("a");
    await setImmediate();
    const later = [add("b"), add("c")];
    open();
    expect(await Promise.all([first, ...later])).toEqual([
      { result: "a", index: 0 },
      { result: "bc", index: 0 },
      { result: "bc", index: 1 },
    ]);
  });
});
