import fc from "fast-check";
import { expect, test } from "vitest";
import { Codec, CodecError } from "../../../libs/python/index.ts";

const codec = (name) => Codec.named(name) as Codec;

// Each expected value is what Python 3.11 gives.
test.each([
  ["cp1252", "é€", "strict", "e980"],
  ["Windows-1252", "\ufffd\x81", "replace", "3f3f"],
  ["latin_1", "é€😀", "xmlcharrefreplace", Buffer.from("é&#8364;&#128512;", "latin1").toString("hex")],
  ["ascii", "aé", "ignore", "61"],
  ["u8", "\ufffd\ud800", "replace", "efbfbd3f"],
  ["utf-8-sig", "a", "strict", "efbbbf61"],
  ["utf-16", "a", "strict", "fffe6100"],
  ["utf-16-be", "a", "strict", "0061"],
  ["koi8-r", "я", "strict", "d1"],
  ["shift_jis", "あ", "strict", "82a0"],
])("%s encodes %j with errors=%s", (name, text, errors, hex) => {
  expect(codec(name).encode(text, errors).toString("hex")).toBe(hex);
});

test.each([
  ["cp1252", "8081", "replace", "€\ufffd"],
  ["iso8859-1", "80", "strict", "\x80"],
  ["ascii", "61e9", "ignore", "a"],
  ["utf-8", "efbbbfefbfbd", "strict", "\ufeff\ufffd"],
  ["utf-8-sig", "efbbbf61", "strict", "a"],
  ["utf-16", "feff0061fffd", "strict", "a\ufffd"],
  ["utf-16", "0061", "strict", "\u6100"],
  ["utf-16-le", "fffe6100", "strict", "\ufeffa"],
  ["utf-16-le", "610062", "replace", "a\ufffd"],
])("%s decodes %s with errors=%s", (name, hex, errors, text) => {
  expect(codec(name).decode(Buffer.from(hex, "hex"), errors)).toBe(text);
});

test("strict refuses what does not fit", () => {
  for (const [name, text] of Object.entries({ ascii: "\ufffd", "latin-1": "€", "utf-16-le": "\ud800" }))
    expect(() => codec(name).encode(text), name).toThrow(CodecError);
  const damaged = {
    ascii: "ff",
    cp1252: "9d",
    "utf-8": "f09f98",
    "utf-16-le": "00d8",
    "utf-16-be": "006100",
  };
  for (const [name, hex] of Object.entries(damaged))
    expect(() => codec(name).decode(Buffer.from(hex, "hex")), name).toThrow(CodecError);
});

test.each(["klingon", "base64", "hex", "constructor", ""])("%j is no text encoding", (name) => {
  expect(Codec.named(name)).toBeUndefined();
});

test("every Unicode encoding gives any text back", () => {
  const names = fc.constantFrom("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32");
  fc.assert(
    fc.property(names, fc.string({ unit: "binary" }), (name, text) => {
      expect(codec(name).decode(codec(name).encode(text))).toBe(text);
    }),
    { seed: 1 },
  );
});
