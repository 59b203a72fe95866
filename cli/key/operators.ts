import { formatCredential, NKey } from "../../libs/bus/index.ts";
import {
  issueOperator,
  isValidName,
  listOperators,
  NAME_RULE,
  revokeOperator,
} from "../../libs/protocol/index.ts";
import { dict } from "../../libs/python/index.ts";
import { UsageError } from "../errors.ts";
import { EXIT } from "../exit.ts";
import type { Operator } from "../operator.ts";
import type { KeyOptions } from "./command-line.ts";
import { writeIssued } from "./issued-file.ts";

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
  await writeIssued(path, async () => {
    const key = NKey.generate("user");
    const { jwt } = await client.ask(issueOperator, { name, role, publicKey: key.publicKey }, 30_000);
    return formatCredential({ jwt, key });
  });
  if (printer.isJson) printer.print(dict({ name, role, credential_file: path }));
  else if (!options.quiet) printer.remark(`Credential for ${name} (${role}) written to ${path}.`);
  return EXIT.ok;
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
