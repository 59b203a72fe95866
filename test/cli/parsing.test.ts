import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { BRINE } from "../../cli/job/command-line.ts";
import { checkOptions } from "../../cli/job/request.ts";
import { parseCommandLine, UsageError } from "../../cli/parser.ts";
import { runnerArguments } from "../../cli/run/arguments.ts";
import { RUNNERS } from "../../libs/runners/index.ts";
import { parseTime } from "../../libs/runners/jobs/times.ts";

async function parse(...argv) {
  const parsed = await parseCommandLine(BRINE, argv);
  checkOptions(parsed.options);
  return parsed;
}

describe("the forms that optparse takes", () => {
  test.each([
    ["-t5", { timeout: 5 }],
    ["-t .5", { timeout: 0.5 }],
    ["-b10%", { batch: "10%" }],
    ["-vsb1,10%", { verbose: true, static: true, batch: "1,10%" }],
    ["-lquiet", { "log-level": "quiet" }],
    ["-vs", { verbose: true, static: true, summary: false }],
    ["--out json", { out: "json" }],
    ["--output=yaml --out=txt", { out: "txt" }],
    ["--out-indent -1", { "out-indent": -1 }],
    ["--no-colour --state_output=terse", { "no-color": true, "state-output": "terse" }],
    ["--stati --summ", { static: true, summary: true }],
    ["--args-separator --", { "args-separator": "--" }],
    ["--args-separator -v", { "args-separator": "-v", verbose: false }],
    [`--delimiter="|"`, { delimiter: '"|"' }],
    ["--no-parse=a --no-parse b", { "no-parse": ["a", "b"] }],
  ])("%s", async (line, options) => {
    expect(await parse("web", "test.ping", ...line.split(" "))).toMatchObject({
      options,
      words: ["web", "test.ping"],
    });
  });

  test("words that can't be options stay arguments", async () => {
    const words = ["- item", "-5", "true", "", "-", "--- text", "007", "'quoted'"];
    expect((await parse("-v", ...words, "--", "-v", "--")).words).toEqual([...words, "-v", "--"]);
  });

  test("any text survives as a value and as an argument", async () => {
    const text = fc.oneof(
      fc.string(),
      fc.constantFrom("true", "-1", "--", "--out", "__proto__", "'a'", "1e3"),
    );
    const survives = fc.asyncProperty(text, text, async (value, word) => {
      const { options, words } = await parse("--out-file", value, `--credential=${value}`, "--", word);
      expect([options["out-file"], options.credential, words]).toEqual([value, value, [word]]);
    });
    await fc.assert(survives, { seed: 4, numRuns: 300 });
  });
});

test.each([
  ["--return=mysql", "Salt's option --return"],
  ["-R", "Salt's option -R"],
  ["--eauth pam", "Salt's option --eauth"],
  ["-x", "No such option: -x"],
  ["--sh", "could mean --show-jid or --show-timeout"],
  ["--static=no", "takes no value"],
  ["-t", "needs a value"],
  ["-t soon", "takes a number"],
  ["-t -1", "takes seconds"],
  ["--job-timeout 0", "above 0"],
  ["--subset 1.5", "whole number"],
  ["-b 0", "count above 0"],
  ["-b 1,200%", "up to 100"],
  ["--out=xml", "takes one of"],
  ["-G -L", "can't be used together"],
  ["--async --stream", "can't be used together"],
  ["-b2 --failhard --max-errors 3", "can't be used together"],
  ["--max-errors 3", "needs --batch"],
])("%s is refused", async (line, message) => {
  const refusal = parse(...line.split(" "));
  await expect(refusal).rejects.toThrow(UsageError);
  await expect(refusal).rejects.toThrow(message);
});

test("a runner's jid and minion stay as typed", () => {
  const typed = (...words) => runnerArguments(RUNNERS.get("jobs.explain"), words, []);
  expect(typed("20260102030405000006", "007").args).toEqual(["20260102030405000006", "007"]);
  expect(Object.fromEntries(typed("minion=no", "jid=20260102030405000006").kwargs)).toEqual({
    minion: "no",
    jid: "20260102030405000006",
  });
});

test.each([
  ["2026, Jan 02 03:04:05.250000", "2026-01-02T03:04:05.250Z"],
  ["2026-01-02", "2026-01-02T00:00:00.000Z"],
  ["20260102", "2026-01-02T00:00:00.000Z"],
  ["2026-01-02T03:04:05Z", "2026-01-02T03:04:05.000Z"],
  ["2026-01-02 03:04+02:00", "2026-01-02T01:04:00.000Z"],
  ["yesterday", undefined],
  ["web 1", undefined],
])("the time %s", (written, iso) => {
  expect(parseTime(written)).toBe(iso && Date.parse(iso));
});
