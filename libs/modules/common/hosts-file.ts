import type { ExecutionContext } from "../../execution/index.ts";
import { joinLines, readLines, writeHostFile } from "../../host/files/index.ts";

export interface HostLine {
  readonly address: string;
  names: string[];
  comment: string;
  /** The line as it was read; dropped once it is edited. */
  original?: string;
}

export async function openHosts(context: ExecutionContext) {
  const configured = context.opts.get("hosts.file");
  const path = typeof configured === "string" ? configured : "/etc/hosts";
  const lines = (await readLines(path)).map((original): HostLine => {
    const [entry = "", comment = ""] = original.split(/#(.*)/s);
    const [address = "", ...names] = entry.trim().split(/\s+/);
    return { address, names, comment: comment.trim(), original };
  });
  return { lines, save: () => writeHostFile(path, joinLines(lines.flatMap(formatLine))) };
}

function formatLine({ address, names, comment, original }: HostLine): string[] {
  if (original !== undefined) return [original];
  return names.length > 0 ? [`${address}\t\t${names.join(" ")}${comment && `\t\t# ${comment}`}`] : [];
}
