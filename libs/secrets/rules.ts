import type { Call } from "../protocol/index.ts";
import { compileGlob, isDict, isNumeric, pythonStr, type Value } from "../python/index.ts";

/** Which values are secret. A secret is kept as text: a number by its digits, and bytes one to a character. */

export const DEFAULT_SECRET_KEYS: readonly string[] =
  `*password* *passwd* *passphrase* pass *_pass pw *_pw *pwd *secret* *token* *credential*
  *private_key* *privatekey* *api_key* *apikey* *access_key*`.split(/\s+/);

/** A shorter secret would be found in ordinary words, so it is masked only where it is a whole value. */
export const SHORTEST_IN_TEXT = 6;
/** A shorter number would be taken for every count and exit status that equals it. */
const FEWEST_DIGITS = 4;

export type KeyTest = (key: Value) => boolean;

const folded = (text: string): string => text.toLowerCase().replace(/[-. ]/g, "_");

/** Case doesn't count, and `-`, `.` and a space are the same as `_`. */
export function keyTest(globs: readonly string[]): KeyTest {
  // Most calls have no key to test.
  let tests: ((name: string) => boolean)[] | undefined;
  return (key) => {
    tests ??= globs.map((glob) => compileGlob(glob.includes("[") ? glob.toLowerCase() : folded(glob)));
    const name = folded(pythonStr(key));
    return tests.some((matches) => matches(name));
  };
}

/** The text by which a scalar is known as a secret, if it can be one. */
export function textOf(value: Value): string | undefined {
  if (typeof value === "string") return value.trim() || undefined;
  if (value instanceof Uint8Array) return textOf(Buffer.from(value).toString("latin1"));
  const digits = isNumeric(value) ? pythonStr(value) : "";
  return digits.length >= FEWEST_DIGITS ? digits : undefined;
}

/** All the scalars that lie under a secret key, however deep. With `isSecret`, the value itself does. */
export function secretsIn(value: Value, isSecretKey: KeyTest, isSecret = false): string[] {
  const found = new Set<string>();
  const visit = (item: Value, isUnder: boolean): void => {
    if (Array.isArray(item)) for (const member of item) visit(member, isUnder);
    else if (isDict(item)) for (const [key, member] of item) visit(member, isUnder || isSecretKey(key));
    else if (isUnder) found.add(textOf(item) ?? "");
  };
  visit(value, isSecret);
  found.delete("");
  return [...found];
}

export const textsIn = (value: Value): string[] => secretsIn(value, () => true, true);

/** Keywords are keys too. A `pillar=` that is no mapping has a typing mistake, which hides its keys. */
export function secretsInCalls(calls: readonly Call[], isSecretKey: KeyTest): string[] {
  return calls.flatMap(({ args, kwargs }) => {
    const pillar = kwargs.get("pillar") ?? null;
    return [...secretsIn([args, kwargs], isSecretKey), ...(isDict(pillar) ? [] : textsIn(pillar))];
  });
}

/**
 * What of gpg's output is in the data. The rest must not reach its minion: a later file may have overridden it.
 * Where gpg gave a whole document, the values that were parsed from it count.
 */
export function decryptedIn(data: Value, outputs: Iterable<Buffer>): string[] {
  const plains = Array.from(outputs, (bytes) => [bytes.toString(), bytes.toString("latin1")])
    .flat()
    .flatMap((text) => textOf(text) ?? []);
  if (plains.length === 0) return [];
  const texts = textsIn(data);
  const found = Array.from(new Set(plains)).flatMap((plain) =>
    texts.some((text) => text.includes(plain))
      ? [plain]
      : texts.filter((text) => text.length >= SHORTEST_IN_TEXT && plain.includes(text)),
  );
  return [...new Set(found)];
}
