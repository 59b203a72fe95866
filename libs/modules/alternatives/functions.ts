import { action, type ExecutionModule, integer, query } from "../../execution/index.ts";
import { absolutePath } from "../../host/files/index.ts";
import { alter, choiceParams, currentChoice, describeGroup, groupName } from "./group.ts";

const group = { name: groupName };

export const functions: ExecutionModule = {
  display: query(
    "Gives the tool's description of a group of alternatives.",
    group,
    async ({ name }, context) => (await describeGroup(name, context)).display,
  ),
  show_link: query(
    "Gives a group's main link, or False.",
    group,
    async ({ name }, context) => (await describeGroup(name, context)).link ?? false,
  ),
  show_current: query(
    "Gives the path that a group points at, or False.",
    group,
    ({ name }) => currentChoice(name) ?? false,
  ),
  check_exists: query(
    "Tells whether a path is one of a group's choices.",
    choiceParams,
    async ({ name, path }, context) => (await describeGroup(name, context)).priorities.has(path),
  ),
  check_installed: query(
    "Tells whether a group points at a path.",
    choiceParams,
    ({ name, path }) => currentChoice(name) === path,
  ),
  install: action(
    "Adds a choice to a group.",
    { ...group, link: absolutePath, path: absolutePath, priority: integer },
    ({ name, link, path, priority }, context) =>
      alter(["--install", link, name, path, `${priority}`], context),
  ),
  remove: action("Takes a choice out of a group.", choiceParams, ({ name, path }, context) =>
    alter(["--remove", name, path], context),
  ),
  auto: action("Has a group follow the highest priority.", group, ({ name }, context) =>
    alter(["--auto", name], context),
  ),
  set: action("Points a group at one of its choices.", choiceParams, ({ name, path }, context) =>
    alter(["--set", name, path], context),
  ),
};
