import { isUtf8 } from "node:buffer";
import { open } from "node:fs/promises";
import { defineFunction, type ExecutionModule, query } from "../../../execution/index.ts";
import { anyPath, isDirectory, probe, walk } from "../../../host/files/index.ts";
import { looksBinary, onDisk } from "../../../host/system/index.ts";

const HEAD_BYTES = 2048;

async function headOf(path: string): Promise<Buffer | undefined> {
  const file = (await probe(path))?.isFile() && (await open(onDisk(path)).catch(() => undefined));
  return file ? Buffer.concat(await file.createReadStream({ end: HEAD_BYTES - 1 }).toArray()) : undefined;
}

/** The head may end inside a character, which has at most four bytes. */
function isUtf8Head(head: Buffer): boolean {
  const cuts = head.length < HEAD_BYTES ? [0] : [0, 1, 2, 3];
  return cuts.some((cut) => isUtf8(head.subarray(0, head.length - cut)));
}

/** What the template filters of the same names call. */
export const filterFunctions: ExecutionModule = {
  is_empty: query(
    "Returns whether a file exists and has no content.",
    { filename: anyPath },
    async ({ filename }) => (await probe(filename))?.size === 0,
  ),
  is_text_file: query("Returns whether a file starts like text.", { path: anyPath }, async ({ path }) => {
    const head = await headOf(path);
    return head !== undefined && !looksBinary(head);
  }),
  is_bin_file: query(
    "Returns whether a file starts with what isn't UTF-8 text.",
    { path: anyPath },
    async ({ path }) => {
      const head = await headOf(path);
      return head !== undefined && (head.includes(0) || !isUtf8Head(head));
    },
  ),
  list_files: defineFunction({
    doc: "Returns a folder's path and those of all that lies under it, following no link.",
    mode: "isolated",
    params: { directory: anyPath },
    run: ({ directory }) => [
      directory,
      ...Array.from(isDirectory(directory) ? walk(directory) : [], ({ path }) => path),
    ],
  }),
};
