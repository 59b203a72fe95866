import { createInterface } from "node:readline";
import { ExitError } from "../errors.ts";
import { EXIT } from "../exit.ts";
import type { Operator } from "../operator.ts";

export async function confirm({ terminal, printer }: Operator, byDefault: boolean): Promise<boolean> {
  terminal.flush();
  const stream = printer.isJson ? process.stderr : process.stdout;
  stream.write(`Proceed? ${byDefault ? "[n/Y]" : "[N/y]"} `);
  for await (const answer of createInterface({ input: process.stdin })) {
    return answer.trim() === "" ? byDefault : /^\s*y/i.test(answer);
  }
  stream.write("\n");
  throw new ExitError(
    EXIT.failed,
    "Standard input gave no answer, so nothing was changed. Pass -y to go ahead unasked.",
  );
}
