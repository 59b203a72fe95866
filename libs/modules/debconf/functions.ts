import {
  action,
  defineFunction,
  type ExecutionContext,
  type ExecutionModule,
  flag,
  optional,
  text,
  withDefault,
} from "../../execution/index.ts";
import { runTool } from "../../host/system/index.ts";
import { pythonStr } from "../../python/index.ts";
import { parseSelections, readSelections, setAnswers, word } from "./answers.ts";

async function selections(context: ExecutionContext, withEmpty = true): Promise<Map<string, string[][]>> {
  const byPackage = new Map<string, string[][]>();
  const listed = await runTool(context, ["debconf-get-selections"]);
  for (const [, owner = "", ...answer] of listed.matchAll(/^([^#\s]\S*)\t(\S+)\t(\S+)\t(.*)$/gm)) {
    if (withEmpty || answer[2]) byPackage.set(owner, [...(byPackage.get(owner) ?? []), answer]);
  }
  return byPackage;
}

export const functions: ExecutionModule = {
  get_selections: action(
    "Gives each package's answers, as question, type and value. It needs debconf-utils.",
    { fetchempty: withDefault(flag, true) },
    ({ fetchempty }, context) => selections(context, fetchempty),
  ),
  show: action(
    "Gives one package's answers, or None. It needs debconf-utils.",
    { name: word },
    async ({ name }, context) => (await selections(context)).get(name) ?? null,
  ),
  set: defineFunction({
    doc: "Answers one question of a package. Further words are part of the value.",
    mode: "supervised",
    params: { package: word, question: word, type: word, value: text },
    varargs: "extra",
    async run({ package: owner, question, type, value }, context, { args }) {
      const joined = [value, ...args.map(pythonStr)].join(" ");
      await setAnswers(
        [{ owner, question, type, value: type === "boolean" ? joined.toLowerCase() : joined }],
        context,
      );
      return true;
    },
  }),
  set_file: action(
    "Sets the answers in a file of selections.",
    { path: text, saltenv: optional(text) },
    async ({ path, saltenv }, context) => {
      await setAnswers(parseSelections(await readSelections(path, saltenv, context)), context);
      return true;
    },
  ),
};
