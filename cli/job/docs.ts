import { type Dict, isDict, pythonStr } from "../../libs/python/index.ts";
import type { Printer } from "../terminal/printer.ts";
import type { Return } from "./returns.ts";

/** Prints what `sys.doc` gave, each function once however many minions have it. */
export function printDocs(printer: Printer, returns: readonly Return[]): void {
  const docs: Dict = new Map();
  for (const { minion, value } of returns) {
    if (isDict(value)) for (const [name, text] of value) docs.set(name, text);
    else printer.print(new Map([[minion, value]]));
  }
  for (const name of Array.from(docs.keys(), pythonStr).sort()) {
    printer.printText(`${name}:\n\n${pythonStr(docs.get(name) ?? "").replace(/^\n+|\s+$/g, "")}\n`);
  }
}
