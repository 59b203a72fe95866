import { readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { PACKAGE_ROOT, until } from "../commands.ts";
import type { TestHost } from "./host.ts";

/** Reads the operator's manual, and types its commands on test hosts. */

export function readPage(name: string): string {
  return readFileSync(join(PACKAGE_ROOT, "docs", `${name}.md`), "utf8");
}

export const MANUAL = ["operations", "backup", "rotation", "jobs"].map(readPage).join("");

/** What follows a comment in a code block, up to the next comment or the block's end. */
export function passage(comment: string, pages = MANUAL): string {
  const [, rest] = pages.split(`\n# ${comment}\n`);
  if (!rest) throw new Error(`No code block of the manual has the comment "# ${comment}".`);
  return rest.split(/^(?:# |```)/m)[0];
}

/** Types passages into one shell, and says yes to a question. Each command must succeed. */
export function follow(host: TestHost, ...comments: string[]): Promise<string> {
  return host.sh(comments.map((comment) => passage(comment)).join(""), "y\n");
}

/** Repeats a check until it no longer throws. It asks less often than `until`, since each try starts programs. */
export async function eventually<T>(check: () => T | Promise<T>, what = String(check)): Promise<T> {
  let pauseMs = 0;
  const ask = async () => {
    await sleep(pauseMs);
    pauseMs = Math.min(pauseMs + 250, 1000);
    return { value: await check() };
  };
  return (await until(ask, what, 300_000)).value;
}

/** Repeats each line until it succeeds, as one does while services start. Gives all that they printed. */
export async function insist(host: TestHost, lines: string): Promise<string> {
  let printed = "";
  for (const line of lines.trim().split("\n")) printed += `${await eventually(() => host.sh(line), line)}\n`;
  return printed;
}
