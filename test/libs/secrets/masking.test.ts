import { describe, expect, test } from "vitest";
import { ExchangeKey, NKey } from "../../../libs/bus/index.ts";
import { unifiedDiff } from "../../../libs/host/system/diff.ts";
import { decodeValue, encode } from "../../../libs/protocol/index.ts";
import { fromPlain, toPlain } from "../../../libs/python/index.ts";
import {
  DEFAULT_SECRET_KEYS,
  decryptedIn,
  keyOfLabel,
  keyTest,
  Masker,
  restore,
  Sealer,
  StreamMasker,
  secretsIn,
  secretsInCalls,
  unmask,
} from "../../../libs/secrets/index.ts";
import { restoreChunk } from "../../../libs/secrets/stream.ts";
import { Dice } from "../../support/dice.ts";

const isSecretKey = keyTest(DEFAULT_SECRET_KEYS);
const JID = "20260102030405000006";

/** Also checks that the masked value, once it has travelled, gives the real one back. */
function masked(secrets: string[], plain: unknown) {
  const real = fromPlain(plain);
  const { value, cuts } = new Masker(secrets).mask(real);
  expect(encode(restore({ value: decodeValue(encode(value)), cuts }))).toEqual(encode(real));
  return toPlain(value);
}

describe("which values are secret", () => {
  test.each([
    "password",
    "DB_PASSWORD",
    "root-pass",
    "api.key",
    "apiKey",
    "secrets",
    "ssh_private_key",
    "pw",
  ])("the key %s", (key) => expect(isSecretKey(key)).toBe(true));

  test.each(["user", "bypass", "key", "public_key", "passenger"])("not the key %s", (key) =>
    expect(isSecretKey(key)).toBe(false),
  );

  test("all that lies under a secret key, but for flags, blanks and small numbers", () => {
    const pillar = {
      a: "shown",
      secrets: { b: ["one\n", { c: 12345 }], on: true, none: null, e: " ", n: 30 },
    };
    expect(secretsIn(fromPlain(pillar), isSecretKey)).toEqual(["one", "12345"]);
  });

  test("keywords, pillar=, and all of a pillar= that didn't parse", () => {
    const calls = [
      { password: "first", pillar: { version: "1.2.3", db: { token: "second" } } },
      { pillar: "{token: third" },
    ].map((kwargs) => ({ fun: "f", args: ["shown"], kwargs: fromPlain(kwargs) }));
    expect(secretsInCalls(calls, isSecretKey)).toEqual(["first", "second", "{token: third"]);
  });

  test("of gpg's output, only what is in the pillar", () => {
    const pillar = fromPlain({ url: "db://u:inner-part@h", parsed: "from-a-document", other: "plain text" });
    const outputs = ["inner-part\n", "overridden", "parsed: from-a-document\nunused: another's\n"];
    const found = decryptedIn(
      pillar,
      outputs.map((text) => Buffer.from(text)),
    );
    expect(found).toEqual(["inner-part", "from-a-document"]);
  });
});

describe("masking", () => {
  test.each([
    ["within text", ["hunter22"], "a hunter22 b hunter22", "a [masked] b [masked]"],
    ["two that overlap", ["abcdefg", "efghijk"], "-abcdefghijk-", "-[masked]-"],
    [
      "a short one only whole",
      ["root"],
      ["root\n", "/root", { root: 1 }],
      ["[masked]", "/root", { root: 1 }],
    ],
    ["a number", ["123456"], [123456, "pin 123456", 7], ["[masked]", "pin [masked]", 7]],
    ["bytes", ["pässword"], [Buffer.from("x pässword")], ["[masked]"]],
    ["as JSON quotes it", ['a"b\\cdef'], JSON.stringify(['a"b\\cdef']), '["[masked]"]'],
    ["as a URL quotes it", ["p@ss/word"], "db://u:p%40ss%2Fword@h", "db://u:[masked]@h"],
    ["line by line", ["first line\nsecond line"], "  first line\n  second line", "  [masked]\n  [masked]"],
    ["what it replaces", ["new-one"], { old: "gone", new: "new-one" }, { old: "[masked]", new: "[masked]" }],
    [
      "keys that become alike",
      ["secret1", "secret2"],
      { secret1: 1, secret2: 2 },
      { "[masked]": 1, "[masked] (2)": 2 },
    ],
    ["a mask that was there", ["hunter22"], "[masked] hunter22", "[masked] [masked]"],
  ])("%s", (_name, secrets, value, expected) => expect(masked(secrets, value)).toEqual(expected));

  test.each([
    ["a\npw=old-one\n", "a\npw=new-secret\n", " a\n-[masked]\n+pw=[masked]\n"],
    ["old-one", "new-secret", "-[masked]"],
    ["old\n", "abc\n", "-[masked]\n+[masked]\n"],
    ["port=1\npw=new-secret\n", "port=2\npw=new-secret\n", "-port=1\n+port=2\n pw=[masked]\n"],
  ])("the diff from %j to %j", (before, after, hunk) => {
    const diff = masked(["new-secret", "abc"], unifiedDiff(before, after));
    expect(diff.replace(/^--- \n\+\+\+ \n@@.*\n/, "")).toBe(hunk);
  });

  const word = (dice: Dice, least: number, most: number) =>
    Array.from({ length: dice.between(least, most) }, () => dice.pick([..."aab\né.("])).join("");

  test("any text loses its secrets and gets them back, whole or in any chunks", () => {
    for (let seed = 0; seed < 200; seed++) {
      const dice = new Dice(seed, "secrets");
      const secrets = [1, 2, 3].map(() => `a${word(dice, 4, 9)}b`);
      const text = Array.from({ length: 8 }, () => dice.pick([word(dice, 0, 6), ...secrets])).join("");
      const bytes = Buffer.from(text);
      const stream = new StreamMasker(secrets);
      const chunks = [];
      for (let at = 0, end = 0; at <= bytes.length; at = end) {
        end = at + dice.between(1, 12);
        chunks.push(stream.write(bytes.subarray(at, end), end > bytes.length));
      }
      const shown = Buffer.concat(chunks.map(({ value }) => value)).toString();
      for (const secret of secrets) expect(`${shown} ${masked(secrets, text)}`).not.toContain(secret);
      expect(shown).toBe(new StreamMasker(secrets).write(bytes, true).value.toString());
      expect(Buffer.concat(chunks.map(restoreChunk)).toString()).toBe(text);
    }
  });

  test("a stream holds back only what may begin a secret", () => {
    expect(new StreamMasker(["hunter22"]).write(Buffer.from("a hat\nhun")).value.toString()).toBe("a hat\n");
  });
});

describe("sealing", () => {
  const [master, minion, stranger] = [1, 2, 3].map(() => new ExchangeKey(NKey.generate("user")));
  const sealer = new Sealer(minion.publicKey, minion.sealWith(master.publicKey));
  const { value, cuts } = new Masker(["hunter22"]).mask("is hunter22");
  const sealed = sealer.seal(JID, cuts);

  test("the master's own key is enough to open it", () => {
    expect(unmask(value, sealed, keyOfLabel(master, sealed))).toBe("is hunter22");
  });

  test("no other key is, not even that to another job", () => {
    const other = sealer.seal(JID.replace(/6$/, "8"), cuts);
    for (const key of [
      keyOfLabel(stranger, sealed),
      keyOfLabel(master, other),
      keyOfLabel(master, Buffer.alloc(3)),
    ])
      expect(() => unmask(value, sealed, key)).toThrow();
  });

  test("it fits no other value", () => {
    expect(() => unmask("no", sealed, keyOfLabel(master, sealed))).toThrow("doesn't fit");
  });

  test("its size doesn't tell a password's length", () => {
    const longer = new Masker(["a-much-longer-one"]).mask("is a-much-longer-one");
    expect(sealer.seal(JID, longer.cuts)).toHaveLength(sealed.length);
  });
});
