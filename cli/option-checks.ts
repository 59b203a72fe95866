import { UsageError } from "./errors.ts";

type Given = Readonly<Record<string, unknown>>;

const YEAR_SECONDS = 366 * 86_400;

function givenAmong<Name extends string>(options: Given, names: readonly Name[]): Name[] {
  return names.filter((name) => options[name] !== undefined && options[name] !== false);
}

/** The one of these options that was given, if any. */
export function atMostOne<Name extends string>(options: Given, names: readonly Name[]): Name | undefined {
  const [first, second] = givenAmong(options, names);
  if (second !== undefined) throw new UsageError(`--${first} and --${second} can't be used together.`);
  return first;
}

export function refuseAlongside(options: Given, name: string, others: readonly string[]): void {
  for (const other of others) atMostOne(options, [name, other]);
}

export function requireFor(options: Given, dependants: readonly string[], needed: readonly string[]): void {
  const [dependant] = givenAmong(options, dependants);
  if (dependant === undefined || givenAmong(options, needed).length > 0) return;
  throw new UsageError(`--${dependant} needs ${needed.map((name) => `--${name}`).join(" or ")}.`);
}

export function checkSeconds(options: Given, name: string, zero: "allowed" | "refused"): void {
  const value = options[name];
  if (typeof value !== "number" || (value <= YEAR_SECONDS && (zero === "allowed" ? value >= 0 : value > 0)))
    return;
  const least = zero === "allowed" ? "from 0" : "above 0 and";
  throw new UsageError(`--${name} takes seconds, ${least} up to ${YEAR_SECONDS}, not ${value}.`);
}

export function checkCount(options: Given, name: string, least: number): void {
  const value = options[name];
  if (typeof value !== "number" || (Number.isSafeInteger(value) && value >= least)) return;
  throw new UsageError(`--${name} takes a whole number of at least ${least}, not ${value}.`);
}
