import type * as v from "valibot";
import type { jobSchema } from "../../../libs/replies/index.ts";

export type Job = v.InferOutput<typeof jobSchema>;

const NUMBER = new Intl.NumberFormat("en-US");
const MAX_LINE = 400;

export const figure = (count: number): string => NUMBER.format(count);
export const some = (count: number, noun: string): string =>
  `${figure(count)} ${noun}${count === 1 ? "" : "s"}`;

export function duration(ms: number): string {
  if (ms < 1000) return `${Math.round(ms)} ms`;
  if (ms < 120_000) return `${(ms / 1000).toFixed(1)} s`;
  return ms < 7_200_000 ? `${Math.round(ms / 60_000)} min` : `${Math.round(ms / 3_600_000)} h`;
}

/** In UTC, as the evidence for an outcome is. */
export const clockTime = (time: string | number): string =>
  new Date(time).toISOString().slice(0, 19).replace("T", " ");

export const withClockTimes = (text: string): string =>
  text.replace(/(\d{4}-\d\d-\d\d)T(\d\d:\d\d:\d\d)\.\d+Z/g, "$1 $2");

const shortened = (text: string): string => (text.length > MAX_LINE ? `${text.slice(0, MAX_LINE)}…` : text);

function word(value: unknown): string {
  if (typeof value === "boolean") return value ? "True" : "False";
  if (typeof value !== "string") return value === null ? "None" : JSON.stringify(value);
  return /^[^\s'"]+$/.test(value) ? value : `'${value}'`;
}

export function argumentsOf({ calls }: Pick<Job, "calls">): string {
  const lines = calls.map(({ args, kwargs }) =>
    [
      ...args.map(word),
      ...Object.entries(kwargs ?? {}).map(([name, value]) => `${name}=${word(value)}`),
    ].join(" "),
  );
  return shortened(lines.filter(Boolean).join(", "));
}

export const functionsOf = ({ calls }: Pick<Job, "calls">): string =>
  shortened(calls.map(({ fun }) => fun).join(","));
export const targetOf = ({ target }: Pick<Job, "target">): string => shortened([target].flat().join(","));
export const userOf = ({ user, sudo_user }: { user: string | null; sudo_user: string | null }): string =>
  sudo_user ? `${user} (sudo: ${sudo_user})` : (user ?? "");
