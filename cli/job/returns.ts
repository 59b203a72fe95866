import type { Outputter } from "../../libs/output/index.ts";
import type { Dict, Value } from "../../libs/python/index.ts";
import { byMinion } from "../../libs/runners/targets.ts";
import type { Printer } from "../terminal/printer.ts";

export interface Return {
  readonly minion: string;
  readonly value: Value;
  readonly outputter?: string | undefined;
}

/** The name comes from a minion, so only those count that show both the return and whose it is. */
export function ownOutputter(name: string | undefined): Outputter | undefined {
  return (["highstate", "json", "pprint", "txt", "yaml"] as const).find((each) => each === name);
}

function asDict(returns: readonly Return[]): Dict {
  return new Map(returns.map(({ minion, value }) => [minion, value]));
}

/** Prints a whole job at once, the silent minions last. */
export function printReturns(printer: Printer, returns: Return[], silent: readonly Return[]): void {
  returns.sort(byMinion);
  const isForReading = [undefined, "nested", "highstate"].includes(printer.chosen);
  if (!isForReading) {
    printer.print(asDict([...returns, ...silent]));
    return;
  }
  for (const each of returns) printer.print(asDict([each]), ownOutputter(each.outputter));
  printer.print(asDict(silent), "no_return", 1);
}
