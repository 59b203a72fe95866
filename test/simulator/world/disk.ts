import { dirname } from "node:path";

interface File {
  content: Buffer;
  /** What a power loss leaves of it. */
  synced: Buffer;
  changedAt: number;
}

const NOTHING = Buffer.alloc(0);

function systemError(code: string, path: string): Error {
  return Object.assign(new Error(`${code}: ${path}`), { code, path, syscall: "write" });
}

/** A disk in memory, which keeps through a power loss only what was synced, or happened to be written out. */
export class SimDisk {
  isFull = false;
  #files = new Map<string, File>();
  /** The names as of each folder's last sync. */
  #syncedNames = new Map<string, File>();

  copy(): SimDisk {
    const copy = new SimDisk();
    for (const [path, file] of this.#files) copy.#files.set(path, { ...file, synced: file.content });
    copy.#syncedNames = new Map(copy.#files);
    return copy;
  }

  dropUnsynced(dice): void {
    if (dice.chance(0.7)) this.#files = new Map(this.#syncedNames);
    for (const file of this.#files.values()) {
      const kept = dice.between(file.synced.length, file.content.length);
      file.content = file.synced = dice.chance(0.7) ? file.synced : file.content.subarray(0, kept);
    }
    this.#syncedNames = new Map(this.#files);
  }

  #syncFolder(folder: string): void {
    for (const path of this.#syncedNames.keys()) if (dirname(path) === folder) this.#syncedNames.delete(path);
    for (const [path, file] of this.#files) if (dirname(path) === folder) this.#syncedNames.set(path, file);
  }

  #existing(path: string): File {
    if (!this.#files.has(path)) throw systemError("ENOENT", path);
    return this.#files.get(path);
  }

  /** The `Disk` of one process. */
  seenBy(process, syncMs: () => number) {
    const { host } = process;
    const changing =
      (change, needsRoom = false) =>
      (path, ...rest) => {
        if (process.isAlive && process.writesToLive-- <= 0) process.die();
        if (!process.isAlive) return;
        if (needsRoom && this.isFull) throw systemError("ENOSPC", path);
        change(path, ...rest);
      };
    return {
      read: (path) => this.#files.get(path)?.content,
      changedAt: (path) => this.#files.get(path)?.changedAt,
      size: (path) => this.#existing(path).content.length,
      list: (folder) =>
        Array.from(this.#files.keys())
          .filter((path) => dirname(path) === folder)
          .map((path) => path.slice(folder.length + 1)),
      makeFolder() {},
      append: changing((path, content) => {
        const file = this.#files.get(path) ?? { content: NOTHING, synced: NOTHING, changedAt: 0 };
        file.content = Buffer.concat([file.content, Buffer.from(content)]);
        file.changedAt = host.wall();
        this.#files.set(path, file);
      }, true),
      replace: changing((path, given, options) => {
        const content = Buffer.from(given);
        this.#files.set(path, {
          content,
          synced: options?.flush ? content : NOTHING,
          changedAt: host.wall(),
        });
      }, true),
      touch: changing((path) => {
        this.#existing(path).changedAt = host.wall();
      }),
      rename: changing((from, to) => {
        const file = this.#existing(from);
        this.#files.delete(from);
        this.#files.set(to, file);
        // A journalling file system renames all at once.
        if (this.#syncedNames.delete(from)) this.#syncedNames.set(to, file);
      }),
      remove: changing((path) => this.#files.delete(path)),
      sync: (path) =>
        new Promise<void>((resolve) => {
          const file = this.#files.get(path);
          const content = file?.content;
          process.receiveAt(host.world.scheduler.now + syncMs(), () => {
            if (!file) this.#syncFolder(path);
            else if (content.length > file.synced.length) file.synced = content;
            resolve();
          });
        }),
    };
  }
}
