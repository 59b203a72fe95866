import { join } from "node:path";
import type { FileSource } from "../../libs/execution/index.ts";
import { type Dict, fromPlain } from "../../libs/python/index.ts";
import { FileRoots } from "../../libs/roots/index.ts";
import { createContext, createLocalHost, type JobContext } from "../../services/minion/runtime/index.ts";

type Data = Dict | Record<string, unknown>;

export interface LocalContextOptions {
  /** A scratch folder. It is the config folder, and `cache/` is made in it on first use. */
  readonly dir: string;
  /** Laid over this host's real grains; `id` also names the minion. */
  readonly grains?: Data;
  readonly pillar?: Data;
  readonly opts?: Data;
  /** What `salt://` names: a source, or the folder of `base`. By default `states/` in `dir`. */
  readonly files?: FileSource | string;
  readonly signal?: AbortSignal;
}

/** A real execution context of a minion with no master. */
export async function localContext(options: LocalContextOptions): Promise<JobContext> {
  const { dir, files = join(dir, "states"), signal = new AbortController().signal } = options;
  const grains = toDict(options.grains);
  const given = toDict(options.opts);
  const id = String(given.get("id") ?? grains.get("id") ?? "test-minion");
  const host = await createLocalHost({
    id,
    opts: new Map([...toDict({ id, cachedir: join(dir, "cache"), grains }), ...given]),
    configDir: dir,
    files: typeof files === "string" ? new FileRoots({ base: [files] }) : files,
    pillar: toDict(options.pillar),
  });
  return createContext(host, { jid: "20260101000000000000", signal });
}

function toDict(data: Data = {}): Dict {
  return fromPlain(data) as Dict;
}
