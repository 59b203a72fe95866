import type { StateResult } from "../../execution/index.ts";
import { ExecutionError } from "../../execution/index.ts";
import { shellSplit } from "../../host/system/index.ts";
import { type Dict, isDict, parseJson, pythonStr, type Value } from "../../python/index.ts";

/** Lets a command's output say whether it changed anything: all of it as JSON, or a last line of `key=value`. */
export function interpretOutput(succeeded: boolean, ran: Dict): StateResult {
  const stdout = pythonStr(ran.get("stdout") ?? "");
  if (stdout === "") return { result: succeeded, comment: pythonStr(ran.get("stderr") ?? "") };
  const failure = (comment: string) => ({ result: false, comment, changes: ran });
  const json = tryJson(stdout);
  if (json !== undefined && !isDict(json)) {
    return { result: false, comment: "script JSON output must be a JSON object (e.g., {})!" };
  }
  const lastBreak = stdout.trimEnd().lastIndexOf("\n");
  const report = json ?? tryPairs(stdout.slice(lastBreak + 1));
  if (!report)
    return failure("Failed parsing script output! Stdout must be JSON or a line of name=value pairs.");
  const changed = pythonStr(report.get("changed") ?? "no");
  const comment = pythonStr(report.get("comment") ?? "");
  if (/^(false|no|0)$/i.test(changed)) return { result: succeeded, comment };
  if (!/^(true|yes|1)$/i.test(changed))
    return failure("The 'changed' of a stateful command must be yes or no.");
  const changes = new Map([...report, ...[...ran].filter(([key]) => !report.has(key))]);
  changes.delete("comment");
  changes.set("stdout", json ? "" : stdout.slice(0, Math.max(lastBreak, 0)));
  return { result: succeeded, comment, changes };
}

function tryJson(text: string): Value | undefined {
  try {
    return parseJson(text);
  } catch {
    return undefined;
  }
}

function tryPairs(line: string): Dict | undefined {
  try {
    const pairs: Dict = new Map();
    for (const word of shellSplit(line)) {
      const equals = word.indexOf("=");
      if (equals < 0) return undefined;
      pairs.set(word.slice(0, equals), word.slice(equals + 1));
    }
    return pairs;
  } catch (error) {
    if (error instanceof ExecutionError) return undefined;
    throw error;
  }
}
