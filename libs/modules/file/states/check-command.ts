import { randomBytes } from "node:crypto";
import { rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { StateContext } from "../../../execution/index.ts";
import {
  type ArgumentsOf,
  ExecutionError,
  listOf,
  optional,
  text,
  withDefault,
} from "../../../execution/index.ts";
import type { Permissions } from "../../../host/files/index.ts";
import { type Content, dataOf } from "../../../host/sources/index.ts";
import { writeFileAtomic } from "../../../host/system/index.ts";

export const checkParams = {
  check_cmd: optional(listOf(text)),
  tmp_dir: optional(text),
  tmp_ext: withDefault(text, ""),
};

/** Has each `check_cmd` judge a temporary copy of the new content, whose path is its last argument. */
export async function checkContent(
  content: Content,
  { user, group, mode = 0o600 }: Permissions,
  args: ArgumentsOf<typeof checkParams> & { contents_pillar?: unknown; dataset_pillar?: unknown },
  context: StateContext,
): Promise<void> {
  const commands = args.check_cmd?.filter(Boolean) ?? [];
  if (commands.length === 0) return;
  const copy = join(args.tmp_dir || tmpdir(), `brine-check-${randomBytes(8).toString("hex")}${args.tmp_ext}`);
  try {
    await writeFileAtomic(copy, await dataOf(content), { uid: user?.id, gid: group?.id, mode, sync: false });
    for (const command of commands) {
      const argv = ["/bin/sh", "-c", `${command.trimEnd()} "$1"`, "sh", copy];
      const { retcode, stdout, stderr } = await context.run({ argv });
      if (retcode === 0) continue;
      const secret = args.contents_pillar ?? args.dataset_pillar;
      const output = secret ? ["Its output is withheld, as it may quote pillar."] : [stdout, stderr];
      const lines = ["check_cmd execution failed", ...output].map((line) => line.trimEnd());
      throw new ExecutionError(lines.filter(Boolean).join("\n"));
    }
  } finally {
    rmSync(copy, { force: true });
  }
}
