import type { ExecutionContext } from "../../execution/index.ts";
import { absolutePath, entryAt, linkTarget, matching, readLines } from "../../host/files/index.ts";
import { runTool, tryTool } from "../../host/system/index.ts";

export const groupName = matching("the name of a group of alternatives", /^[^\s/\0-][^\s/\0]*$/);
export const choiceParams = { name: groupName, path: absolutePath };

function program(context: ExecutionContext): string {
  return context.grains().get("os_family") === "RedHat" ? "alternatives" : "update-alternatives";
}

export async function alter(words: string[], context: ExecutionContext): Promise<string> {
  return (await runTool(context, [program(context), ...words])).trimEnd();
}

export function currentChoice(name: string): string | undefined {
  const link = `/etc/alternatives/${name}`;
  return entryAt(link)?.isSymbolicLink() ? linkTarget(link) : undefined;
}

/** Reads Debian's and Red Hat's `--display`. An unknown group has no choices. */
export async function describeGroup(name: string, context: ExecutionContext) {
  const { stdout, stderr } = await tryTool(context, [program(context), "--display", name]);
  const choices = stdout.matchAll(/^(\/.*?) - (?:family \S+ )?priority (-?\d+)$/gm);
  return {
    display: (stdout || stderr).trimEnd(),
    isAuto: /^.* - (auto mode|status is auto)/.test(stdout),
    priorities: new Map(Array.from(choices, ([, path = "", priority]) => [path, Number(priority)])),
    link: /^ +link \S+ is (.+)$/m.exec(stdout)?.[1] ?? (await readLines(`/var/lib/alternatives/${name}`))[1],
  };
}
