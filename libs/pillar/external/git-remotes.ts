import { flag, optional, text, withDefault } from "../../execution/index.ts";
import type { Dict, Value } from "../../python/index.ts";
import { Mirror } from "../../roots/git/mirror.ts";
import { readRemote, remoteEntries } from "../../roots/git/remotes.ts";
import { readPillarSettings } from "../settings.ts";

const FURTHER = {
  env: optional(text),
  branch: withDefault(text, "master"),
  includes: withDefault(flag, true),
};

/** Each item is `BRANCH URL`, or a URL alone, with any options under it. */
export function gitPillarRemotes(items: readonly Value[], opts: Dict) {
  return remoteEntries([...items]).map(([written, given]) => {
    const [, branch, url = ""] = /^(?:(\S+)\s+)?(.*)$/s.exec(written.trim()) ?? [];
    const remote = readRemote(url, given, { opts, prefix: "git_pillar", further: FURTHER });
    return {
      ...remote,
      branch: branch ?? remote.branch,
      base: remote.base ?? "master",
      mirror: Mirror.of(remote),
    };
  });
}

/** Fetches all the pillar's remotes now. */
export async function fetchGitPillars(config: Dict): Promise<void> {
  const sources = readPillarSettings(config).external.filter(({ name }) => name === "git");
  await Promise.all(
    sources.flatMap(({ args }) => gitPillarRemotes(args, config)).map(({ mirror }) => mirror.fetch()),
  );
}
