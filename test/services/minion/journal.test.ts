import { mkdtempSync, rmSync, statSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, expect, it } from "vitest";
import { systemDisk } from "../../../libs/platform/index.ts";
import { Journal } from "../../../services/minion/store/journal.ts";

const folder = mkdtempSync(join(tmpdir(), "brine-journal-"));
afterAll(() => rmSync(folder, { recursive: true }));

const jidOf = (index: number) => `202601010000${String(2 * index).padStart(8, "0")}`;
const open = (name: string, disk = systemDisk) => new Journal(join(folder, name), disk);

it("reads an older minion's file, and passes over a torn line", () => {
  const lines = [`begin ${jidOf(1)} 17 QQ== .`, `end ${jidOf(1)} 17 .`, `begin ${jidOf(2)} 18 Qg== .`];
  writeFileSync(join(folder, "old"), `\n${lines.join("\n")}\nend ${jidOf(2)} 1`);
  const journal = open("old");
  expect(journal.fateOf(jidOf(1))).toEqual({ outcome: "ended" });
  expect(journal.unfinished()).toEqual([{ jid: jidOf(2), event: Buffer.from("B") }]);
});

it("knows a fate at once, but tells a later process only once the last event is safe", async () => {
  const journal = open("safe");
  await journal.begin(jidOf(1), Buffer.from("A"));
  const onSafe = journal.end(jidOf(1), { outcome: "killed", retcode: -15 });
  expect(journal.fateOf(jidOf(1))).toEqual({ outcome: "killed", retcode: -15 });
  expect(open("safe").unfinished()).toHaveLength(1);
  onSafe();
  expect(open("safe").unfinished()).toEqual([]);
  expect(open("safe").fateOf(jidOf(1))).toEqual({ outcome: "killed", retcode: -15 });
});

it("remembers the last 100,000 jobs in bounded files, and keeps a running one", async () => {
  // The appends between two compactions would only cost time.
  const journal = open("long", { ...systemDisk, append: () => undefined, sync: async () => undefined });
  await journal.begin(jidOf(0), Buffer.from("A"));
  for (let index = 1; index <= 130_000; index++)
    journal.end(jidOf(index), { outcome: "failed", retcode: index % 200 })();
  const later = open("long");
  for (const index of [30_000, 77_777, 125_000])
    expect(later.fateOf(jidOf(index))).toEqual({ outcome: "failed", retcode: index % 200 });
  expect([later.fateOf(jidOf(1)), later.fateOf(jidOf(130_001))]).toEqual([undefined, undefined]);
  expect(later.unfinished().map(({ jid }) => jid)).toEqual([jidOf(0)]);
  expect(statSync(join(folder, "long.archive")).size).toBe(4 * 1024 * 1024);
});
