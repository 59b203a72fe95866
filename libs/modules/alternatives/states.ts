import { defineState, integer, type StateModule } from "../../execution/index.ts";
import { changed, unchanged } from "../../execution/state-outcome.ts";
import { absolutePath, entryAt } from "../../host/files/index.ts";
import { dict } from "../../python/index.ts";
import { alter, choiceParams, currentChoice, describeGroup, groupName } from "./group.ts";

const install = defineState({
  doc: "Registers a path as a choice of a group of alternatives, with this link and priority.",
  params: { ...choiceParams, link: absolutePath, priority: integer },
  strict: true,
  async apply({ name, link, path, priority }, context) {
    const isRegistered = async () => {
      const group = await describeGroup(name, context);
      return group.priorities.get(path) === priority && group.link === link && entryAt(link) !== undefined;
    };
    if (await isRegistered()) return unchanged(`Alternative ${path} for ${name} is already registered`);
    if (context.test)
      return {
        result: null,
        comment: `Alternative will be set for ${name} to ${path} with priority ${priority}`,
      };
    const said = await alter(["--install", link, name, path, `${priority}`], context);
    if (!(await isRegistered()))
      return { result: false, comment: `Alternative for ${name} not installed: ${said}` };
    const comment =
      currentChoice(name) === path
        ? `Alternative for ${name} set to path ${path} with priority ${priority}`
        : `Alternative ${path} for ${name} registered with priority ${priority} and not set to default`;
    return changed(context, comment, dict({ name, link, path, priority }));
  },
});

const remove = defineState({
  doc: "Takes a path out of a group of alternatives.",
  params: choiceParams,
  strict: true,
  async apply({ name, path }, context) {
    if (!(await describeGroup(name, context)).priorities.has(path))
      return unchanged(`Alternative ${path} for ${name} is already absent`);
    if (context.test) return { result: null, comment: `Alternative for ${name} will be removed` };
    await alter(["--remove", name, path], context);
    const current = currentChoice(name);
    const fallback = current ? `. Falling back to path ${current}` : "";
    return changed(context, `Alternative for ${name} removed${fallback}`, dict({ path: current ?? null }));
  },
});

const auto = defineState({
  doc: "Has a group of alternatives follow the highest priority.",
  params: { name: groupName },
  strict: true,
  async apply({ name }, context) {
    if ((await describeGroup(name, context)).isAuto) return unchanged(`${name} already in auto mode`);
    if (context.test) return { result: null, comment: `${name} will be put in auto mode` };
    return changed(
      context,
      `${name} was put in auto mode`,
      dict({ result: await alter(["--auto", name], context) }),
    );
  },
});

const set = defineState({
  doc: "Points a group of alternatives at one of its choices.",
  params: choiceParams,
  strict: true,
  async apply({ name, path }, context) {
    if (currentChoice(name) === path) return unchanged(`Alternative for ${name} already set to ${path}`);
    if (context.test) return { result: null, comment: `Alternative for ${name} will be set to path ${path}` };
    if (!(await describeGroup(name, context)).priorities.has(path))
      return { result: false, comment: `Alternative ${path} for ${name} doesn't exist` };
    await alter(["--set", name, path], context);
    if (currentChoice(name) !== path)
      return { result: false, comment: `Alternative for ${name} not updated` };
    return changed(context, `Alternative for ${name} set to path ${path}`, dict({ path }));
  },
});

export const states: StateModule = { install, remove, auto, set };
