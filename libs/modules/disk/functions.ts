import {
  type ExecutionContext,
  type ExecutionModule,
  INVALID,
  optional,
  parameter,
  query,
  text,
} from "../../execution/index.ts";
import { absolutePath } from "../../host/files/index.ts";
import { outputLines, reportLines, toolFailure, tryTool } from "../../host/system/index.ts";
import { type Dict, dict, type Value } from "../../python/index.ts";

type Row = Record<"filesystem" | "total" | "used" | "free" | "percent", string>;

/** Names on either side may hold spaces, so a row is found by the figures in its middle. */
const DF_ROW = /^(.*?)\s+([\d-]\S*)\s+([\d-]\S*)\s+([\d-]\S*)\s+(\d+%|-)\s+(\/.*)$/;

const dfFlags = optional(
  parameter("letters of df's options a, h, H, i, k, l, P and v", (value) =>
    typeof value === "string" && /^[ahHiklPv]*$/.test(value) ? value : INVALID,
  ),
);

async function df(flags: string, context: ExecutionContext, present: (row: Row) => Value): Promise<Dict> {
  const mounts: Dict = new Map();
  for (const line of await reportLines(["df", `-Pk${flags}`], context)) {
    const [, filesystem = "", total = "", used = "", free = "", percent = "", mount] =
      DF_ROW.exec(line) ?? [];
    if (mount) mounts.set(mount, present({ filesystem, total, used, free, percent }));
  }
  return mounts;
}

async function blkid(words: string[], context: ExecutionContext): Promise<Map<string, Map<string, string>>> {
  const result = await tryTool(context, ["blkid", ...words]);
  // With 2, it found nothing.
  if (result.retcode !== 0 && result.retcode !== 2) throw toolFailure("blkid", result);
  const attributes = (line: string) =>
    new Map(
      Array.from(line.matchAll(/ (\w+)="((?:\\.|[^"\\])*)"/g), ([, name = "", value = ""]) => [
        name,
        value.replace(/\\(.)/g, "$1"),
      ]),
    );
  return new Map(outputLines(result.stdout).map((line) => [line.replace(/: .*/, ""), attributes(line)]));
}

export const functions: ExecutionModule = {
  usage: query(
    "Returns the space on each mounted file system. args holds options of df.",
    { args: dfFlags },
    ({ args = "" }, context) =>
      df(args, context, ({ filesystem, total, used, free, percent }) =>
        dict({ filesystem, "1K-blocks": total, used, available: free, capacity: percent }),
      ),
  ),
  inodeusage: query(
    "Returns the inodes on each mounted file system.",
    { args: dfFlags },
    ({ args = "" }, context) =>
      df(`i${args}`, context, ({ filesystem, total, used, free, percent }) =>
        dict({ inodes: total, used, free, use: percent, filesystem }),
      ),
  ),
  blkid: query(
    "Returns the attributes of the block devices: all, one, or those with a token such as TYPE=ext4.",
    { device: optional(absolutePath), token: optional(text) },
    ({ device, token }, context) => blkid(device ? [device] : token ? ["-t", token] : [], context),
  ),
  fstype: query(
    "Returns the type of the file system on a device, or ''.",
    { device: absolutePath },
    async ({ device }, context) => {
      const [attributes] = (await blkid([device], context)).values();
      return attributes?.get("TYPE") ?? "";
    },
  ),
  percent: query(
    "Returns how full each file system is, or the one mounted at args.",
    { args: optional(text) },
    async ({ args }, context) => {
      const mounts = await df("", context, ({ percent }) => percent);
      return args ? (mounts.get(args) ?? dict()) : mounts;
    },
  ),
};
