import { mkdir, readFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { ExecutionError, type Mine, type MinionHost } from "../../../libs/execution/index.ts";
import { unlessMissing, withFileLock, writeFileAtomic } from "../../../libs/host/system/index.ts";
import { decodeValue, encode } from "../../../libs/protocol/codec.ts";
import { type Dict, isDict } from "../../../libs/python/index.ts";

/** The mine of a minion with no master: its own entries, in a file under `cachedir`. */
export function localMine(host: () => MinionHost): Mine {
  const path = () => join(String(host().opts.get("cachedir")), "mine.msgpack");

  async function read(): Promise<Dict> {
    const bytes = await unlessMissing(readFile(path()));
    try {
      const entries = bytes ? decodeValue(bytes) : new Map();
      if (isDict(entries)) return entries;
    } catch {
      // Reported below.
    }
    throw new ExecutionError(`The local mine ${path()} is damaged. Run mine.flush, then mine.update.`);
  }

  async function change(next: () => Promise<Dict>): Promise<void> {
    await mkdir(dirname(path()), { recursive: true, mode: 0o700 });
    await withFileLock(`${path()}.lock`, async () =>
      writeFileAtomic(path(), encode(await next()), { mode: 0o600 }),
    );
  }

  return {
    async get(target, name) {
      const { compileTarget, isTargetType } = await import("../../../libs/targeting/index.ts");
      const { type, expr } = target;
      if (!isTargetType(type)) throw new ExecutionError(`'${type}' is not a target type.`);
      const { id, opts } = host();
      const compiled = compileTarget({ type, expr, nodegroups: opts.get("nodegroups") });
      const facts = { id, grains: host().grains() };
      const selected =
        compiled.matches(facts) ?? compiled.matches({ ...facts, pillar: await host().pillar() });
      const value = (await read()).get(name);
      return new Map(selected && value !== undefined ? [[id, value]] : []);
    },
    store: (entries, clear) =>
      change(async () => {
        const stored: Dict = clear ? new Map() : await read();
        for (const [name, { value }] of entries) stored.set(name, value);
        return stored;
      }),
    remove: (name) => change(async () => new Map([...(await read())].filter(([key]) => key !== name))),
  };
}
