import {
  type ExecutionContext,
  type ExecutionModule,
  INVALID,
  optional,
  parameter,
  query,
  text,
} from "../../execution/index.ts";
import { reportLines } from "../../host/system/index.ts";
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
  percent: query(
    "Returns how full each file system is, or the one mounted at args.",
    { args: optional(text) },
    async ({ args }, context) => {
      const mounts = await df("", context, ({ percent }) => percent);
      return args ? (mounts.get(args) ?? dict()) : mounts;
    },
  ),
};
