import { constants } from "node:fs";
import { open, truncate, utimes, writeFile } from "node:fs/promises";
import {
  action,
  anyValue,
  defineFunction,
  ExecutionError,
  type ExecutionModule,
  flag,
  integer,
  listOf,
  number,
  optional,
  query,
  text,
  withDefault,
} from "../../../execution/index.ts";
import {
  absolutePath,
  anyPath,
  assertRegularFile,
  FLAGS,
  flagsOf,
  probe,
  readBounded,
  regexFlags,
  writeHostFile,
} from "../../../host/files/index.ts";
import { onDisk, shellSplit, toBytes, unlessMissing } from "../../../host/system/index.ts";
import { dict, pythonStr } from "../../../python/index.ts";
import { expandGlob } from "../../common/glob.ts";
import { compileRegex } from "../../common/regex.ts";

const NEWLINE = 0x0a;

export async function readLines(path: string): Promise<string[]> {
  return (await readBounded(path)).toString().split(/(?<=\n)/);
}

function defineWriter(doc: string, verb: string, write: (path: string, lines: string) => Promise<void>) {
  return defineFunction({
    doc: `${doc} Each argument is a line; pass lines that hold an = sign as args=[...].`,
    mode: "supervised",
    params: { path: absolutePath, args: optional(listOf(anyValue)) },
    varargs: "args",
    async run({ path, args }, _context, surplus) {
      const lines = args ?? surplus.args;
      await write(path, lines.map((line) => `${pythonStr(line)}\n`).join(""));
      return `${verb} ${lines.length} lines to "${path}"`;
    },
  });
}

/** In place, as in Salt, so that it also serves for /proc, /sys and hard links. A pipe without a reader fails. */
async function overwrite(path: string, lines: string): Promise<void> {
  const { O_WRONLY, O_CREAT, O_TRUNC, O_NONBLOCK } = constants;
  await writeFile(onDisk(path), toBytes(lines), { flag: O_WRONLY | O_CREAT | O_TRUNC | O_NONBLOCK });
}

async function append(path: string, lines: string): Promise<void> {
  const file = await open(onDisk(await assertRegularFile(path)), "a+");
  try {
    const { size } = await file.stat();
    const last = size > 0 ? (await file.read(Buffer.alloc(1), 0, 1, size - 1)).buffer[0] : NEWLINE;
    await file.appendFile(toBytes(last === NEWLINE ? lines : `\n${lines}`));
  } finally {
    await file.close();
  }
}

async function prepend(path: string, lines: string): Promise<void> {
  const existing = (await unlessMissing(readBounded(path))) ?? Buffer.alloc(0);
  await writeHostFile(path, Buffer.concat([toBytes(lines), existing]));
}

export const contentFunctions: ExecutionModule = {
  read: query(
    "Returns a file's text, or with binary=True its bytes.",
    { path: anyPath, binary: withDefault(flag, false) },
    async ({ path, binary }) => {
      const bytes = await readBounded(path);
      return binary ? bytes : bytes.toString().replace(/\r\n?/g, "\n");
    },
  ),
  write: defineWriter("Replaces a file's content, or creates it.", "Wrote", overwrite),
  append: defineWriter("Adds lines to the end of an existing file.", "Wrote", append),
  prepend: defineWriter("Adds lines to the start of a file.", "Prepended", prepend),
  truncate: action(
    "Cuts or pads a file to a length in bytes.",
    { path: absolutePath, length: integer },
    async ({ path, length }) => {
      if (length < 0) throw new ExecutionError("The length can't be negative.");
      await truncate(onDisk(await assertRegularFile(path)), length);
      return null;
    },
  ),
  touch: action(
    "Creates a file if need be, and sets its times, in seconds since 1970, or else to now.",
    { name: absolutePath, atime: optional(number), mtime: optional(number) },
    async ({ name, atime, mtime }) => {
      if (!(await probe(name))) await writeFile(onDisk(name), "", { flag: "a" });
      const now = Date.now() / 1000;
      await utimes(onDisk(name), atime ?? now, mtime ?? now);
      return true;
    },
  ),
  contains: query("Returns whether a file holds a text.", { path: anyPath, text }, async (named) =>
    (await probe(named.path))?.isFile() ? (await readBounded(named.path)).includes(named.text.trim()) : false,
  ),
  contains_regex: defineFunction({
    doc: "Returns whether a line of a file matches a regex, after the characters of lchar are stripped from its start.",
    mode: "isolated",
    params: { path: anyPath, regex: text, lchar: withDefault(text, "") },
    async run({ path, regex, lchar }) {
      const compiled = compileRegex(regex);
      const strip = (line: string) =>
        line.slice(line.split("").findIndex((character) => !lchar.includes(character)));
      const lines = (await probe(path))?.isFile() ? await readLines(path) : [];
      return lines.some((line) => compiled.test(lchar ? strip(line) : line));
    },
  }),
  search: defineFunction({
    doc: "Returns whether a regex matches anywhere in a file, which is read whole whatever bufsize is.",
    mode: "isolated",
    params: {
      path: anyPath,
      pattern: text,
      flags: regexFlags,
      bufsize: withDefault(anyValue, 1),
      ignore_if_missing: withDefault(flag, false),
      multiline: withDefault(flag, false),
    },
    async run({ path, pattern, flags, ignore_if_missing, multiline }) {
      const compiled = compileRegex(pattern, flagsOf(multiline ? flags | FLAGS.MULTILINE : flags));
      if (await probe(path)) return compiled.test((await readBounded(path)).toString());
      if (ignore_if_missing) return false;
      throw new ExecutionError(`File not found: ${path}`);
    },
  }),
  grep: defineFunction({
    doc: "Runs grep on the files of a glob, and returns what cmd.run_all does. Give each option as an argument of its own.",
    mode: "supervised",
    params: { path: anyPath, pattern: text },
    varargs: "opts",
    async run({ path, pattern }, context, { args }) {
      const options = args.map((option) => shellSplit(pythonStr(option)));
      const crowded = options.find((words) => words.length > 1);
      if (crowded) throw new ExecutionError(`Pass each of grep's arguments separately: ${crowded.join(" ")}`);
      const matched = await expandGlob(path);
      const argv = [
        "grep",
        ...options.flat(),
        "-e",
        pattern,
        "--",
        ...(matched.length > 0 ? matched : [path]),
      ];
      const { pid, retcode, stdout, stderr } = await context.run({ argv });
      context.setRetcode(retcode);
      return dict({ pid, retcode, stdout: stdout.trimEnd(), stderr: stderr.trimEnd() });
    },
  }),
};
