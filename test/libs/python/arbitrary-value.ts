import fc from "fast-check";
import { float, int, type Value } from "../../../libs/python/index.ts";

const awkward = fc.constantFrom(
  ..."019_:.-+ #,[]{}'\"!&*|>?\\\n\r\t\x1b\x85\u2028é😀",
  "yes",
  "<<",
  "---",
  "some words ",
);

export const arbitraryText = fc.oneof(
  fc.string({ unit: awkward, maxLength: 4 }),
  fc.string({ unit: awkward, maxLength: 100, size: "max" }),
  fc.string({ unit: "binary" }),
);

const scalar = fc.oneof(
  arbitraryText,
  fc.constantFrom(null, true, false),
  fc.bigInt().map(int),
  fc.integer(),
  fc.double().map(float),
);

/** Nested values, with keys drawn from `key` and scalars that include `extra`. */
export function arbitraryValue(
  key: fc.Arbitrary<Value>,
  ...extra: fc.Arbitrary<Value>[]
): fc.Arbitrary<Value> {
  return fc.letrec<{ value: Value }>((tie) => ({
    value: fc.oneof(
      { maxDepth: 3 },
      fc.oneof(scalar, ...extra),
      fc.array(tie("value"), { maxLength: 4 }),
      fc.array(fc.tuple(key, tie("value")), { maxLength: 4 }).map((entries) => new Map(entries)),
    ),
  })).value;
}
