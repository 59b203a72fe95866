import fc from "fast-check";
import { expect, it } from "vitest";
import { IniFile } from "../../../../libs/modules/ini/ini-file.ts";
import { type Dict, fromPlain } from "../../../../libs/python/index.ts";
import { useStandIns } from "../../../support/stand-ins.ts";

const machine = useStandIns({}, {});

async function edited(before: string, state: string, given: object) {
  const name = (
    await machine.shell(`echo ${Buffer.from(before).toString("base64")} | base64 -d > a.ini; realpath a.ini`)
  ).trim();
  const { changes } = await machine.converge(`ini.${state}`, { name, ...given });
  return { changes, after: await machine.shell("cat a.ini") };
}

it("reports changes as Salt does, and keeps the other lines as written", async () => {
  const sections = { top: 1, main: { a: "new", b: true, same: "x" }, extra: { c: 3 } };
  expect(
    await edited("; about\n[main]\na=old\n#b = off\nsame   =  x\nbare\n", "options_present", { sections }),
  ).toEqual({
    after: "; about\ntop = 1\n[main]\na=new\nb = True\nsame   =  x\nbare\n\n[extra]\nc = 3\n",
    changes: {
      top: { before: null, after: "1" },
      main: { a: { before: "old", after: "new" }, b: { before: null, after: "True" } },
      extra: { before: null, after: { c: "3" } },
    },
  });
});

it.each([
  [
    "a byte order mark and CRLF",
    "\uFEFF[s]\r\na = 1\r\n",
    { s: { b: 2 } },
    {},
    "\uFEFF[s]\r\na = 1\r\nb = 2\r\n",
  ],
  [
    "indented options",
    "[s]\n\ta = 1\n\tb = 1\n\n[t]",
    { s: { b: 2, c: 3 } },
    {},
    "[s]\n\ta = 1\n\tb = 2\n\tc = 3\n\n[t]\n",
  ],
  [
    "continued values",
    "[s]\na = 1\n  2\nb =\n",
    { s: { a: "3\n4", b: 5 } },
    {},
    "[s]\na = 3\n    4\nb = 5\n",
  ],
  [
    "a space as separator",
    "Port\t22\n",
    { Port: 23, Banner: "a b" },
    { separator: " " },
    "Port\t23\nBanner a b\n",
  ],
  [
    "a commented heading",
    "[s] ; note\na: 1\n",
    { s: { a: "x: y" } },
    { separator: ":" },
    "[s] ; note\na: x: y\n",
  ],
  [
    "strict",
    "t = 1\n[s]\na = 1\nb = 2\n[u]\nc = 3\n",
    { s: { a: 1 } },
    { strict: true },
    "[s]\na = 1\n[u]\nc = 3\n",
  ],
])("handles %s", async (_, before, sections, more, after) => {
  expect((await edited(before, "options_present", { sections, ...more })).after).toBe(after);
});

it("removes options, empty ones too, and adds and removes sections", async () => {
  expect(
    await edited("t = 1\n[s]\na =\nb = 2\n", "options_absent", { sections: { s: ["a", "z"], t: null } }),
  ).toEqual({
    after: "[s]\nb = 2\n",
    changes: { s: { a: "" }, t: "1" },
  });
  expect((await edited("[s]\n", "sections_present", { sections: ["s", "t"] })).after).toBe("[s]\n\n[t]\n");
  expect(await edited("[s]\na = 1\n[t]\n[s]\n", "sections_absent", { sections: ["s"] })).toEqual({
    after: "[t]\n",
    changes: { s: { a: "1" } },
  });
});

it("refuses an option that would be read back as something else", () => {
  for (const key of ["a=b", "#a", "a\n[b]", ""])
    expect(() => new IniFile("", "=").update(new Map([[key, "1"]]))).toThrow("can't be the name");
});

it("reads back what it set, and finds nothing to change a second time", () => {
  const line = fc.constantFrom(
    "[s]",
    "[t]",
    "a = 1",
    "b=2",
    "  c = 3",
    "\tmore",
    "",
    "#a = 0",
    "; note",
    "bare",
  );
  const options = fc.dictionary(
    fc.constantFrom("a", "b", "c"),
    fc.constantFrom("1", "", "x = y", "[z]", "p\nq"),
  );
  fc.assert(
    fc.property(fc.array(line), fc.dictionary(fc.constantFrom("s", "t"), options), (lines, sections) => {
      const file = new IniFile(lines.join("\n"), "=");
      file.update(fromPlain(sections) as Dict);
      expect(new IniFile(file.toString(), "=").update(fromPlain(sections) as Dict).size).toBe(0);
    }),
    { seed: 7, numRuns: 500 },
  );
});
