import { randomBytes } from "node:crypto";
import { type CommandRunner, runTool, tryTool } from "../../host/system/index.ts";

/** In the order of shadow(5)'s fields, after the hash. */
export const AGEING = [
  { argument: "date", field: "lstchg", option: "--lastday" },
  { argument: "mindays", field: "min", option: "--mindays" },
  { argument: "maxdays", field: "max", option: "--maxdays" },
  { argument: "warndays", field: "warn", option: "--warndays" },
  { argument: "inactdays", field: "inact", option: "--inactive" },
  { argument: "expire", field: "expire", option: "--expiredate" },
] as const;

/** The hash, and the fields after it. */
export async function findShadow(name: string, runner: CommandRunner): Promise<string[] | undefined> {
  const { retcode, stdout } = await tryTool(runner, ["getent", "shadow", "--", name]);
  return retcode === 0 ? stdout.trim().split(":").slice(1) : undefined;
}

/** Secrets go by standard input, where no other user sees them. */
export async function storeHash(name: string, hash: string, runner: CommandRunner): Promise<void> {
  await runTool(runner, ["chpasswd", "--encrypted"], { stdin: `${name}:${hash}\n` });
}

/** `method` is crypt(5)'s number, such as 6 for SHA-512. */
export async function cryptHash(
  password: string,
  { method = "6", salt = randomBytes(12).toString("base64").replaceAll("+", ".") },
  runner: CommandRunner,
): Promise<string> {
  const argv = ["openssl", "passwd", `-${method}`, "-salt", salt, "-stdin"];
  return (await runTool(runner, argv, { stdin: `${password}\n` })).trim();
}
