import { readFileSync } from "node:fs";
import { decode as plainDecode, encode as plainEncode } from "@msgpack/msgpack";
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import {
  decode,
  decodeEvent,
  decodeValue,
  decodeWithoutValue,
  encode,
  issuerOf,
  nameIn,
  nextJid,
  subjectOf,
  subjects,
  VERSION,
} from "../../../libs/protocol/index.ts";
import { dict, float, int, pythonRepr } from "../../../libs/python/index.ts";

const SEED = { seed: 20_261_225 };
const anyText = fc.oneof(
  fc.constantFrom("__proto__", "7", "", "\0", "\ud800", `\ufeff${"x".repeat(300)}`, "constructor"),
  fc.array(fc.integer({ min: 0, max: 0xffff })).map((units) => String.fromCharCode(...units)),
);
const key = fc.oneof(anyText, fc.integer(), fc.boolean(), fc.constant(null));
const { value } = fc.letrec((tie) => ({
  value: fc.oneof(
    { maxDepth: 4 },
    fc.oneof(key, fc.double().map(float), fc.bigInt().map(int), fc.uint8Array()),
    fc.array(tie("value"), { maxLength: 4 }),
    fc.array(fc.tuple(key, tie("value")), { maxLength: 4 }).map((pairs) => new Map(pairs)),
  ),
}));

describe("the codec", () => {
  it("gives back every value with its types and its order", () => {
    fc.assert(
      fc.property(value, (data) => {
        expect(pythonRepr(decodeValue(encode(data)))).toBe(pythonRepr(data));
      }),
      { ...SEED, numRuns: 1000 },
    );
  });

  it("writes ordinary data as ordinary msgpack", () => {
    expect(plainDecode(encode({ value: dict({ up: true, load: [0.5, 2] }), absent: undefined }))).toEqual({
      value: { up: true, load: [0.5, 2] },
    });
  });

  it("carries 1,000 levels of nesting, and refuses a circle", () => {
    let deep = [];
    for (let level = 1; level < 1000; level++) deep = [deep];
    expect(encode(decodeValue(encode(deep)))).toEqual(encode(deep));
    const circle = [];
    circle.push(circle);
    expect(() => encode(circle)).toThrow(/circular/);
  });

  it("refuses lists that announce more items than the message holds, without allocating them", () => {
    const hollow = Buffer.concat(Array.from({ length: 50_000 }, () => Buffer.from("dd00030000", "hex")));
    expect(() => decode(hollow)).toThrow(/cut short/);
  });
});

describe("decodeEvent", () => {
  const jid = "20260101000000000000";
  const returned = { type: "returned", jid, retcode: 0, success: true, value: true };
  const read = (subject, event) => decodeEvent(subject, plainEncode(event));

  it("takes the minion from the subject, never from the payload", () => {
    expect(read(subjectOf("return", "web01.example.com"), { ...returned, minion: "db01" })).toEqual({
      name: "web01.example.com",
      event: returned,
    });
  });

  it("tolerates the fields, types and subjects of a later version", () => {
    expect(read(subjectOf("return", "a"), { ...returned, colour: "blue" }).event).toEqual(returned);
    expect(read(subjectOf("return", "a"), { type: "teleported" }).event).toEqual({ type: "ignored" });
    expect(read("brine.v1.log.weather.a", returned).event).toEqual({ type: "ignored" });
  });

  it("gives a master's event no force on a minion's subject", () => {
    const cancelled = { type: "cancelled", jid, user: "mallory" };
    expect(read(subjects.job, cancelled).event).toEqual(cancelled);
    expect(read(subjectOf("run", "a"), cancelled).event).toEqual({ type: "ignored" });
  });

  it("names the field at fault, but not its value", () => {
    expect(read(subjectOf("return", "a"), { ...returned, retcode: "hunter2" }).event).toEqual({
      type: "unreadable",
      problem: "retcode: Expected number",
    });
  });

  it("counts a return as a reader does that skips its value, whatever bytes are spoilt", () => {
    const subject = subjectOf("return", "a");
    const apartFromValue = ({ event: { value, problem, ...rest } }) => rest;
    fc.assert(
      fc.property(
        fc.jsonValue(),
        fc.array(fc.tuple(fc.nat(), fc.nat(255)), { maxLength: 2 }),
        (value, damage) => {
          const bytes = plainEncode({ ...returned, value, outputter: "nested" });
          for (const [at, byte] of damage) bytes[at % bytes.length] = byte;
          expect(apartFromValue(decodeWithoutValue(subject, bytes))).toEqual(
            apartFromValue(decodeEvent(subject, bytes)),
          );
        },
      ),
      { ...SEED, numRuns: 1000 },
    );
    expect(decodeWithoutValue(subject, plainEncode(returned)).event).toEqual({ ...returned, value: null });
  });

  it("counts a return whose parts can't be decoded, and says so in its value", () => {
    const head = plainEncode({ ...returned, value: null, overflow: { sequences: [1], sha256: "" } });
    expect(decodeEvent(subjectOf("return", "a"), head, Uint8Array.of(0xc1)).event).toEqual({
      ...returned,
      value: expect.stringContaining("The return can't be shown"),
    });
  });

  it("never throws", () => {
    const subject = fc.constantFrom(
      subjects.job,
      subjects.connect,
      subjectOf("grains", "a"),
      "brine.v1.log.return.%zz",
    );
    fc.assert(
      fc.property(subject, fc.uint8Array(), (on, bytes) => {
        expect(["unreadable", "ignored"]).toContain(decodeEvent(on, bytes).event.type);
      }),
      { ...SEED, numRuns: 1000 },
    );
  });
});

it("puts any name in one subject token, and gets it back", () => {
  fc.assert(
    fc.property(
      fc.oneof(fc.string({ minLength: 1 }), fc.string({ minLength: 1, unit: "grapheme" })),
      (name) => {
        const subject = subjectOf("command", name);
        expect(subject).toMatch(/^brine\.v1\.command\.[\w%-]+$/);
        expect(nameIn(subject)).toBe(name);
      },
    ),
    SEED,
  );
});

it("makes jids that rise even when the clock falls, apart for master and minion", () => {
  expect(nextJid("master", Date.UTC(2026, 0, 2, 3, 4, 5, 678))).toBe("20260102030405678000");
  let last = "0";
  for (const [index, time] of [5000, 5000, 5000, 4000, 5000.5].entries()) {
    const issuer = index % 3 === 0 ? "minion" : "master";
    const jid = nextJid(issuer, time, last);
    expect([jid.length, jid > last, issuerOf(jid)]).toEqual([20, true, issuer]);
    last = jid;
  }
});

it("has the version of package.json", () => {
  expect(VERSION).toBe(
    JSON.parse(readFileSync(new URL("../../../package.json", import.meta.url), "utf8")).version,
  );
});
