import { formatCredential, type JoinFile, NKey } from "../../libs/bus/index.ts";
import {
  issueJoinFile,
  isValidName,
  listJoinFiles,
  NAME_RULE,
  revokeJoinFile,
} from "../../libs/protocol/index.ts";
import { dict } from "../../libs/python/index.ts";
import { UsageError } from "../errors.ts";
import { EXIT } from "../exit.ts";
import type { Operator } from "../operator.ts";
import type { KeyOptions } from "./command-line.ts";
import { lifeSecondsOf } from "./expires.ts";
import { writeIssued } from "./issued-file.ts";

const shown = (time: number | undefined): string =>
  time === undefined ? "never" : new Date(time).toISOString();

export async function printJoinFiles({ client, printer }: Operator): Promise<number> {
  const files = await client.ask(listJoinFiles, {});
  printer.print(
    new Map(files.map(({ name, state, expiresAt }) => [name, dict({ state, expires: shown(expiresAt) })])),
  );
  return EXIT.ok;
}

export async function issueJoin(operator: Operator, name: string, options: KeyOptions): Promise<number> {
  if (!isValidName(name)) throw new UsageError(`A join file's name is ${NAME_RULE}.`);
  const { expires = "7d", "join-file": path = "" } = options;
  const lifeSeconds = expires === "never" ? undefined : lifeSecondsOf(expires);
  const { client, printer } = operator;
  let until = "";
  await writeIssued(path, async () => {
    const key = NKey.generate("user");
    const { jwt, expiresAt, ...fleet } = await client.ask(
      issueJoinFile,
      { name, publicKey: key.publicKey, lifeSeconds },
      30_000,
    );
    until = shown(expiresAt);
    const join: JoinFile = { format: 1, ...fleet, enrolment: formatCredential({ jwt, key }) };
    return `${JSON.stringify(join, null, 2)}\n`;
  });
  if (printer.isJson) printer.print(dict({ name, expires: until, join_file: path }));
  else if (!options.quiet) printer.remark(`Join file ${name} written to ${path}. Expires: ${until}.`);
  return EXIT.ok;
}

export async function revokeJoin(
  { client, printer }: Operator,
  name: string,
  options: KeyOptions,
): Promise<number> {
  await client.ask(revokeJoinFile, { name }, 30_000);
  if (printer.isJson) printer.print(dict({ name, state: "revoked" }));
  else if (!options.quiet)
    printer.remark(`Join file ${name} revoked. Keys that came with it stay; see them with brine-key -L.`);
  return EXIT.ok;
}
