import { execFile } from "node:child_process";
import { promisify } from "node:util";
import * as v from "valibot";
import type { Value } from "../../../../libs/python/index.ts";
import { type PasswordCheck, readSettings } from "./authenticator.ts";

const settingsSchema = v.object({
  service: v.optional(
    v.pipe(v.string(), v.regex(/^\w[\w.-]*$/, "Expected the name of a file in /etc/pam.d")),
    "login",
  ),
});

const LIMITS = { timeout: 20_000, killSignal: "SIGKILL" } as const;

/** Asks PAM through Debian's `pamtester`, which reads the password from its input. The groups are the system's. */
export function pamCheck(given: Iterable<readonly [string, Value]>): PasswordCheck {
  const { service } = readSettings(settingsSchema, given, "auth.pam.");
  const run = promisify(execFile);
  return async (name, password) => {
    const asking = run("pamtester", [service, name, "authenticate", "acct_mgmt"], LIMITS);
    asking.child.stdin?.on("error", () => undefined).end(`${password}\n`);
    try {
      await asking;
    } catch (error) {
      const { code } = error as { code?: unknown };
      if (typeof code === "number") return undefined;
      throw code === "ENOENT"
        ? new Error("pamtester is not installed. Install the package of that name.")
        : error;
    }
    // A directory behind PAM may take a name in another case than the rules have it.
    const [user, groups] = await Promise.all(
      [run("id", ["-un", name], LIMITS), run("id", ["-Gnz", name], LIMITS)].map(outputOf),
    );
    return { user: user?.trim() ?? name, groups: groups?.split("\0").filter(Boolean) ?? [] };
  };
}

/** `id` fails over a group that has no name, and still lists the others. With no output, there is no such user. */
async function outputOf(running: Promise<{ stdout: string }>): Promise<string> {
  const { stdout } = await running.catch((error: { stdout?: string }) =>
    error.stdout ? { stdout: error.stdout } : Promise.reject(error),
  );
  return stdout;
}
