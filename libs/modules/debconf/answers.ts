import { type ExecutionContext, ExecutionError } from "../../execution/index.ts";
import { matching, readBounded } from "../../host/files/index.ts";
import { fetchSource } from "../../host/sources/index.ts";
import { runTool, toolFailure, tryTool } from "../../host/system/index.ts";

export const word = matching("one word", /^[^\s\0#]\S*$/);

export interface Answer {
  readonly owner: string;
  readonly question: string;
  readonly type: string;
  readonly value: string;
}

/** Reads the format of debconf-set-selections(1). */
export function parseSelections(content: string): Answer[] {
  const lines = content
    .replace(/^\uFEFF/, "")
    .replace(/\\\r?\n/g, "")
    .split(/\r?\n/);
  return lines.flatMap((line, at) => {
    if (/^\s*(#|$)/.test(line)) return [];
    const [, owner = "", question = "", type, value = ""] =
      /^\s*(\S+)\s+(\S+)\s+(\S+)(?:\s(.*))?$/.exec(line) ?? [];
    if (type) return { owner, question, type, value: value.trim() };
    throw new ExecutionError(
      `Line ${at + 1} of the selections must have a package, a question, a type and a value.`,
    );
  });
}

export async function readSelections(source: string, saltenv: string | undefined, context: ExecutionContext) {
  const path = await fetchSource(source, { saltenv }, context);
  if (!path)
    throw new ExecutionError("The file of selections was not found. Give an absolute path or a URL.");
  return (await readBounded(path)).toString();
}

/** The answers that debconf doesn't hold. Of several to one question, the last counts. */
export async function unsetAnswers(given: readonly Answer[], context: ExecutionContext): Promise<Answer[]> {
  const requestFor = ({ type, question }: Answer) =>
    type === "seen" ? `FGET ${question} seen` : `GET ${question}`;
  const answers = new Map(given.map((answer) => [requestFor(answer), answer]));
  if (answers.size === 0) return [];
  // Its exit code is that of the last reply, so only silence means that it failed.
  const result = await tryTool(context, ["debconf-communicate"], {
    stdin: `${[...answers.keys()].join("\n")}\n`,
    env: { DEBIAN_FRONTEND: "noninteractive" },
  });
  if (!result.stdout) throw toolFailure("debconf-communicate", result);
  const replies = result.stdout.split("\n");
  return [...answers.values()].filter(({ value }, at) => replies[at]?.trim() !== `0 ${value}`.trim());
}

/** They go by standard input, since some are passwords. */
export async function setAnswers(answers: readonly Answer[], context: ExecutionContext): Promise<void> {
  if (answers.some(({ value }) => /[\r\n]|\\$/.test(value)))
    throw new ExecutionError("A debconf value can't hold a line break, or end in a backslash.");
  const stdin = answers
    .map(({ owner, question, type, value }) => `${owner} ${question} ${type} ${value}\n`)
    .join("");
  await runTool(context, ["debconf-set-selections"], { stdin });
  const refused = (await unsetAnswers(answers, context)).map(({ question }) => question);
  if (refused.length > 0)
    throw new ExecutionError(`debconf didn't take the answer to ${refused.join(", ")}. Check its type.`);
}
