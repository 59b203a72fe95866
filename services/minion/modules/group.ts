import { type ExecutionModule, text } from "../../../libs/execution/index.ts";
import { dict } from "../../../libs/protocol/value/index.ts";
import { findGroup, listGroups } from "../../../libs/system/index.ts";
import { query } from "./define.ts";

export const group: ExecutionModule = {
  info: query("Returns a group's id and members, or an empty mapping.", { name: text }, async ({ name }) =>
    dict({ ...(await findGroup(name)) }),
  ),
  getent: query("Returns all groups.", {}, async () =>
    (await listGroups()).map((entry) => dict({ ...entry })),
  ),
};
