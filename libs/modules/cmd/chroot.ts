import type { StateContext } from "../../execution/index.ts";
import { type Dict, pythonStr, type Value } from "../../python/index.ts";

/** In a mount namespace of its own, so that no mount outlives the command, even after a kill. */
const ENTER = `root=$1; shift
for folder in dev proc sys; do
  if [ -d "$root/$folder" ]; then mount --rbind "/$folder" "$root/$folder" || exit 125; fi
done
exec chroot "$@"`;

/** Runs a command inside `root`, with this host's /dev, /proc and /sys where `root` has those folders. */
export function runInRoot(
  root: string,
  command: string,
  options: Dict,
  context: StateContext,
): Promise<Value> {
  const [user, group, shell = "/bin/sh"] = ["runas", "group", "shell"].map((key) => {
    const value = options.get(key);
    options.set(key, null);
    return value ? pythonStr(value) : undefined;
  });
  const identity = user || group ? [`--userspec=${user ?? ""}${group ? `:${group}` : ""}`] : [];
  const argv = [
    "unshare",
    "--mount",
    "/bin/sh",
    "-c",
    ENTER,
    "sh",
    root,
    ...identity,
    "--",
    root,
    shell,
    "-c",
    command,
  ];
  return context.call("cmd.run_all", [argv], options);
}
