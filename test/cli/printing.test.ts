import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { LiveOutput, MAX_LINE_LENGTH, MAX_WAITING_BYTES } from "../../cli/job/live-output.ts";
import { JobReport } from "../../cli/job/report.ts";
import { Printer } from "../../cli/terminal/printer.ts";
import { JobState } from "../../libs/protocol/index.ts";

const jid = "20260102030405000006";

describe("live output", () => {
  function watched() {
    const sink = { backlog: 0, lines: [], warnings: [] };
    Object.assign(sink, { show: (line) => sink.lines.push(line), warn: (text) => sink.warnings.push(text) });
    const live = new LiveOutput(sink);
    const send = (bytes, minion = "a", stream = "stdout") =>
      live.add(minion, { jid, stream, bytes: Buffer.from(bytes) });
    return { sink, live, send, begin: () => live.begin(jid, (minion) => minion !== "stranger") };
  }

  test("gives the same lines however the bytes are cut", () => {
    const text = fc.string({ unit: fc.constantFrom("a", "é", "😀", "\n", "\r\n", "\r", "\x1b") });
    const lines = (bytes, size) => {
      const { sink, live, send, begin } = watched();
      begin();
      for (let at = 0; at < bytes.length; at += size) send(bytes.subarray(at, at + size));
      live.end("a");
      return sink.lines;
    };
    const same = fc.property(text, fc.integer({ min: 1, max: 5 }), (written, size) => {
      const bytes = Buffer.from(written);
      expect(lines(bytes, size)).toEqual(lines(bytes, 1000));
      expect(lines(bytes, size).join("")).toMatch(/^[a:é😀? ]*$/u);
    });
    fc.assert(same, { seed: 2 });
  });

  test("keeps minions and streams apart, and shows nothing from off the roster", () => {
    const { sink, send, begin } = watched();
    send("one ");
    send("lie\n", "stranger");
    begin();
    send("error\n", "a", "stderr");
    send("other\n", "b");
    send("line\n");
    expect(sink.lines).toEqual(["a: error", "b: other", "a: one line"]);
  });

  test("bounds a line, and says once when it leaves output out", () => {
    const { sink, send, begin } = watched();
    begin();
    send("x".repeat(MAX_LINE_LENGTH + 1));
    expect(sink.lines).toEqual([`a: ${"x".repeat(MAX_LINE_LENGTH)}`]);
    sink.backlog = MAX_WAITING_BYTES + 1;
    send("dropped\n");
    send("dropped\n");
    expect([sink.lines.slice(1), sink.warnings.length]).toEqual([["a: x"], 1]);
  });
});

describe("a job's report", () => {
  /** Folds the events as the client does, and gives standard output and the exit code. */
  function report(events, { batch, ...options } = {}) {
    const lines = [];
    const terminal = { writeLine: (text) => lines.push(text), warn: () => undefined };
    const operator = {
      terminal,
      printer: new Printer(terminal, { "no-color": true }, new Map()),
      config: new Map(),
      hint: String,
    };
    const printing = new JobReport(operator, options);
    const roster = ["a", "b"];
    const event = {
      type: "published",
      jid,
      calls: [],
      roster,
      batch,
      release: { minions: roster, startBy: 9 },
      verdicts: [],
    };
    const job = new JobState({ sequence: 1, time: 1, name: "", event });
    for (const [name, fields] of events) {
      job.apply({ sequence: 2, time: 2, name, event: { jid, ...fields } }, (minion, run, before) =>
        printing.update(
          [{ minion, run, before, result: fields.type === "returned" ? fields : undefined }],
          job,
        ),
      );
    }
    return { code: printing.finish(job), stdout: lines.join("\n") };
  }
  const returned = (value, retcode = 0, outputter = undefined) => ({
    type: "returned",
    value,
    retcode,
    success: true,
    outputter,
  });
  const lostA = [
    ["a", { type: "started", instance: "i", session: 1 }],
    [
      "",
      {
        type: "advanced",
        verdicts: [{ outcome: "lost", reason: "cut\x1b[2J", minions: ["a"], instance: "i", session: 1 }],
      },
    ],
  ];

  test("prints a silent minion after the returns, with its reason made safe", () => {
    expect(report([...lostA, ["b", returned("ok")]])).toEqual({
      code: 1,
      stdout: "b:\n    ok\na:\n    Minion did not return. [Lost]\n    cut?[2J",
    });
  });

  test("prints the return of a lost minion that came back, and not its silence", () => {
    expect(report([...lostA, ["a", returned("late")], ["b", returned("ok")]])).toEqual({
      code: 0,
      stdout: "a:\n    late\nb:\n    ok",
    });
  });

  test("passes over an outputter that a minion made up", () => {
    expect(
      report([
        ["a", returned(1, 0, "constructor")],
        ["b", returned(2)],
      ]).stdout,
    ).toBe("a:\n    1\nb:\n    2");
  });

  test("lets no minion hide its return by naming an outputter", () => {
    expect(
      report([
        ["a", returned("seen", 0, "quiet")],
        ["b", returned(2)],
      ]).stdout,
    ).toContain("seen");
  });

  test.each([
    [7, 7],
    [256, 1],
    [-9, 1],
  ])("a batch whose worst retcode is %i exits %i", (retcode, code) => {
    expect(
      report(
        [
          ["a", returned("", retcode)],
          ["b", returned("")],
        ],
        { batch: { sizes: [2] }, static: true },
      ).code,
    ).toBe(code);
  });
});
