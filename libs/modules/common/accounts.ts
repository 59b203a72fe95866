import { listOf, parameter } from "../../execution/index.ts";
import { matching } from "../../host/files/index.ts";
import { type Dict, pythonStr } from "../../python/index.ts";

/** It can't begin like an option, nor hold what separates fields and members in the account files. */
export const accountName = matching("a user or group name", /^[^\s:,/\0+~-][^\s:,/\0]*$/);

/** A list, or names with commas between them. */
export const accountNames = parameter("user or group names", (value) =>
  listOf(accountName).convert(typeof value === "string" ? value.split(/\s*,\s*/).filter(Boolean) : value),
);

export function pendingComment(kind: "user" | "group", pending: Dict): string {
  const lines = Array.from(pending, ([key, value]) => `${key}: ${pythonStr(value)}\n`);
  return `The following ${kind} attributes are set to be changed:\n${lines.join("")}`;
}
