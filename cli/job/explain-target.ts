import { printableLine } from "../../libs/output/index.ts";
import { counted } from "../../libs/output/wording.ts";
import { resolveTarget, type TargetRequest } from "../../libs/protocol/index.ts";
import { dict, type Value } from "../../libs/python/index.ts";
import { reasonedGroups } from "../../libs/runners/jobs/reasoning.ts";
import { EXIT } from "../exit.ts";
import type { Operator } from "../operator.ts";
import { warnOfUndecided } from "./watch.ts";

export async function previewTarget(operator: Operator, target: TargetRequest): Promise<number> {
  const request = { target, omitsGroups: true };
  const { matched, unknown, selection } = await operator.client.ask(resolveTarget, request, 60_000);
  warnOfUndecided(operator, selection.undecided);
  if (unknown.length > 0)
    operator.terminal.warn(`Named, but not accepted: ${printableLine(unknown.join(", "))}`);
  operator.printer.print(matched);
  if (matched.length > 0) return EXIT.ok;
  operator.terminal.warn("No minions matched the target.");
  return EXIT.badTarget;
}

export async function explainTarget({ client, printer }: Operator, target: TargetRequest): Promise<number> {
  const { matched, unknown, selection } = await client.ask(resolveTarget, { target }, 60_000);
  const groups = reasonedGroups(selection);
  if (printer.chosen === undefined) {
    printer.printText(printableLine(`Target: ${selection.expanded}`));
    for (const { reason, minions, lines } of groups) {
      const heading = `${counted(minions.length, "minion")} ${reason}`;
      const body = [...wrapped(minions), "", ...lines].map((line) => line && `    ${line}`);
      printer.printText(["", heading, ...body].map(printableLine).join("\n"));
    }
    if (unknown.length > 0)
      printer.printText(`\nNamed, but not accepted: ${printableLine(unknown.join(", "))}`);
  } else {
    const described = groups.map(
      ({ verdict, reason, minions, lines }): Value =>
        dict({ selected: verdict ?? null, reason, minions: [...minions], terms: lines }),
    );
    printer.print(dict({ target: selection.expanded, groups: described, unknown }));
  }
  return matched.length > 0 ? EXIT.ok : EXIT.badTarget;
}

function wrapped(names: readonly string[]): string[] {
  const width = Math.min(process.stdout.columns || 100, 120) - 4;
  const lines: string[] = [];
  for (const name of names) {
    const last = lines.at(-1);
    if (last !== undefined && last.length + name.length < width) lines[lines.length - 1] = `${last} ${name}`;
    else lines.push(name);
  }
  return lines;
}
