import { ExecutionError } from "../../execution/index.ts";
import { shellSplit } from "../../host/system/index.ts";

export type Format = "tar" | "zip";

// Only options that choose members, a decompressor or attributes: others could write outside the target.
const TAR_FLAGS =
  /^(-[zjJZapom]+|--(gzip|gunzip|bzip2|xz|lzma|lzip|lzop|zstd|auto-compress|touch|overwrite|numeric-owner|preserve-permissions|(no-)?(same-owner|same-permissions|wildcards|anchored|xattrs|acls|selinux)))$/;
const TAR_SETTINGS = /^--(strip|strip-components|exclude|owner|group|warning)(=|$)/;
const ZIP_FLAGS = /^-[oqjaLCXKD]+$/;

export function guessFormat(path: string): Format {
  if (/\.(tar(\.(gz|bz2|xz|lzma|zst))?|tgz|tbz2?|txz|tlz|tzst)$/i.test(path)) return "tar";
  if (/\.zip$/i.test(path)) return "zip";
  throw new ExecutionError(
    "Could not guess archive_format from the value of the 'source' argument. Please set this archive_format to one of the following: tar, zip",
  );
}

/** Turns `options` into arguments for the program. For tar, the first word may be bare letters, as in `xzf`. */
export function programOptions(format: Format, options = ""): string[] {
  const words = shellSplit(options);
  if (format === "zip") {
    return words
      .map((word) => (word.startsWith("-") ? word : `-${word}`))
      .map((word) => vetted(word, ZIP_FLAGS.test(word)));
  }
  const result: string[] = [];
  for (let at = 0; at < words.length; at++) {
    let word = words[at] ?? "";
    if (at === 0 && !word.startsWith("-")) word = `-${word}`;
    // The state itself says to extract, verbosely, from a file.
    if (/^-[a-zA-Z]+$/.test(word)) word = word.replace(/[xvf]/g, "");
    if (word === "-" || word === "--verbose") continue;
    if (TAR_SETTINGS.test(word)) result.push(word.includes("=") ? word : `${word}=${words[++at] ?? ""}`);
    else result.push(vetted(word, !word.startsWith("-") || TAR_FLAGS.test(word)));
  }
  return result;
}

function vetted(word: string, allowed: boolean): string {
  if (allowed) return word;
  throw new ExecutionError(
    `The option ${word.split("=")[0]} is not supported in 'options', which may only choose members, compression and file attributes`,
  );
}
