import { type ExecutionModule, query, text } from "../../execution/index.ts";
import { findGroup, listGroups } from "../../host/system/index.ts";
import { dict } from "../../python/index.ts";

export const functions: ExecutionModule = {
  info: query("Returns a group's id and members, or an empty mapping.", { name: text }, async ({ name }) =>
    dict({ ...(await findGroup(name)) }),
  ),
  getent: query("Returns all groups.", {}, async () =>
    (await listGroups()).map((entry) => dict({ ...entry })),
  ),
};
