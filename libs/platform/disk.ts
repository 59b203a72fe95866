import {
  closeSync,
  existsSync,
  fdatasync,
  mkdirSync,
  openSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  statSync,
  utimesSync,
  writeFileSync,
} from "node:fs";

/**
 * The files in which a service keeps its promises, private to its user. A change outlives the process at once.
 * It outlives a power loss only after `sync` of the file and, for a new name, of its folder.
 */
export interface Disk {
  /** `undefined` when there is no such file. */
  read(path: string): Buffer | undefined;
  /** When it was last written or touched, on the wall clock; `undefined` when there is no such file. */
  changedAt(path: string): number | undefined;
  size(path: string): number;
  list(folder: string): string[];
  makeFolder(path: string): void;
  append(path: string, content: string | Uint8Array): void;
  /** Replaces the file whole or not at all, by way of `PATH.new`. With `flush`, a power loss can't tear it either. */
  replace(path: string, content: string | Uint8Array, options?: { flush: boolean }): void;
  touch(path: string): void;
  rename(from: string, to: string): void;
  remove(path: string): void;
  sync(path: string): Promise<void>;
}

export const UNFINISHED_SUFFIX = ".new";

export const systemDisk: Disk = {
  read: (path) => (existsSync(path) ? readFileSync(path) : undefined),
  changedAt: (path) => statSync(path, { throwIfNoEntry: false })?.mtimeMs,
  size: (path) => statSync(path).size,
  list: (folder) => readdirSync(folder),
  makeFolder: (path) => void mkdirSync(path, { recursive: true, mode: 0o700 }),
  append: (path, content) => writeFileSync(path, content, { flag: "a", mode: 0o600 }),
  replace(path, content, options) {
    const unfinished = path + UNFINISHED_SUFFIX;
    try {
      writeFileSync(unfinished, content, { mode: 0o600, flush: options?.flush ?? false });
      renameSync(unfinished, path);
    } catch (error) {
      rmSync(unfinished, { force: true });
      throw error;
    }
  },
  touch: (path) => utimesSync(path, new Date(), new Date()),
  rename: (from, to) => renameSync(from, to),
  remove: (path) => rmSync(path, { force: true }),
  // Only the sync itself can take long, and each trip to Node's threads costs more than an open.
  sync: (path) =>
    new Promise((resolve, reject) => {
      const file = openSync(path, "r");
      fdatasync(file, (error) => {
        closeSync(file);
        if (error) reject(error);
        else resolve();
      });
    }),
};
