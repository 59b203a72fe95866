import { until } from "../../support/commands.ts";
import type { TestSandbox } from "../../support/sandbox.ts";

export const lines = (...texts: string[]): string => `${texts.join("\n")}\n`;

/** Runs `work` with some files of the sandbox changed, and puts their old text back. */
export async function withFiles(
  sandbox: TestSandbox,
  files: Record<string, string>,
  work: () => Promise<void>,
): Promise<void> {
  const before = Object.keys(files).map((path) => [path, sandbox.read(path)]);
  for (const [path, text] of Object.entries(files)) sandbox.write(path, text);
  try {
    await work();
  } finally {
    for (const [path, text] of before) sandbox.write(path, text);
  }
}

/** The minions that a target reaches. All of them must answer. */
export async function reached(sandbox: TestSandbox, ...target: string[]): Promise<string[]> {
  const { code, stdout, stderr } = await sandbox.brine("--static", "--out=json", ...target, "test.ping");
  if (code === 2 && /No minions matched/i.test(stdout + stderr)) return [];
  if (code !== 0) throw new Error(`Exit ${code}: ${stdout}${stderr}`);
  return Object.keys(JSON.parse(stdout)).sort();
}

/** What `brine-call` returns on a minion. */
export async function called(sandbox: TestSandbox, minion: string, ...argv: string[]) {
  const { code, stdout, stderr } = await sandbox.call(minion, "--out=json", ...argv);
  if (code !== 0) throw new Error(`Exit ${code}: ${stdout}${stderr}`);
  return JSON.parse(stdout).local;
}

/** Waits until a query gives rows, since the views lag the log. */
export function rowsOf(sandbox: TestSandbox, text: string, values: unknown[]) {
  return until(async () => {
    const rows = await sandbox.sql(text, values);
    return rows.length > 0 && rows;
  }, text);
}
