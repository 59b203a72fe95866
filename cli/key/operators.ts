import { closeSync, openSync, rmSync, writeFileSync } from "node:fs";
import { formatCredential, NKey } from "../../libs/bus/index.ts";
import {
  issueOperator,
  isValidName,
  listOperators,
  NAME_RULE,
  revokeOperator,
} from "../../libs/protocol/index.ts";
import { dict } from "../../libs/python/index.ts";
import { ExitError, UsageError } from "../errors.ts";
import { EXIT } from "../exit.ts";
import type { Operator } from "../operator.ts";
import type { KeyOptions } from "./command-line.ts";

export async function printOperators({ client, printer }: Operator): Promise<number> {
  const operators = await client.ask(listOperators, {});
  printer.print(new Map(operators.map(({ name, role, state }) => [name, dict({ role, state })])));
  return EXIT.ok;
}

/** The key is made here, so its secret half never crosses the bus. */
export async function issue(
  { client, printer }: Operator,
  name: string,
  options: KeyOptions,
): Promise<number> {
  if (!isValidName(name)) throw new UsageError(`An operator's name is ${NAME_RULE}.`);
  const { role = "operator", "credential-file": path = "" } = options;
  // The file comes first: issuing voids the name's earlier credential, so the new one must not be lost.
  const file = createPrivateFile(path);
  try {
    const key = NKey.generate("user");
    const { jwt } = await client.ask(issueOperator, { name, role, publicKey: key.publicKey }, 30_000);
    writeFileSync(file, formatCredential({ jwt, key }));
  } catch (error) {
    rmSync(path);
    throw error;
  } finally {
    closeSync(file);
  }
  if (printer.isJson) printer.print(dict({ name, role, credential_file: path }));
  else if (!options.quiet) printer.remark(`Credential for ${name} (${role}) written to ${path}.`);
  return EXIT.ok;
}

function createPrivateFile(path: string): number {
  try {
    return openSync(path, "wx", 0o600);
  } catch (error) {
    const { code, message } = error as NodeJS.ErrnoException;
    const problem = code === "EEXIST" ? "exists, and is never overwritten" : `can't be created (${message})`;
    throw new ExitError(EXIT.failed, `${path} ${problem}. Nothing was issued; name another file.`);
  }
}

export async function revoke(
  { client, printer }: Operator,
  name: string,
  options: KeyOptions,
): Promise<number> {
  await client.ask(revokeOperator, { name }, 30_000);
  if (printer.isJson) printer.print(dict({ name, state: "revoked" }));
  else if (!options.quiet) printer.remark(`Credential for ${name} revoked.`);
  return EXIT.ok;
}
