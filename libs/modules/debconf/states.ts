import {
  defineState,
  flag,
  INVALID,
  mapping,
  oneOf,
  optional,
  parameter,
  type StateContext,
  type StateModule,
  type StateResult,
  text,
} from "../../execution/index.ts";
import { changed, unchanged } from "../../execution/state-outcome.ts";
import { isDict, isTruthy, type Value } from "../../python/index.ts";
import { type Answer, parseSelections, readSelections, setAnswers, unsetAnswers, word } from "./answers.ts";

function spell(type: string, value: Value): string | typeof INVALID {
  if (type === "boolean") return String(flag.convert(value) !== false && isTruthy(value));
  return Array.isArray(value) ? value.map(String).join(", ") : text.convert(value ?? "");
}

const questions = parameter("a mapping of each question to its type and value", (data) => {
  if (!isDict(data)) return INVALID;
  const answers: Omit<Answer, "owner">[] = [];
  for (const [key, details] of data) {
    if (!isDict(details) || !details.has("value")) return INVALID;
    const question = word.convert(key);
    const type = word.convert(details.get("type") ?? null);
    if (question === INVALID || type === INVALID) return INVALID;
    const value = spell(type, details.get("value") ?? null);
    if (value === INVALID) return INVALID;
    answers.push({ question, type, value: value.trim() });
  }
  return answers;
});

async function converge(answers: Answer[], context: StateContext): Promise<StateResult> {
  const due = await unsetAnswers(answers, context);
  if (due.length === 0) return unchanged("All specified answers are already set");
  if (!context.test) await setAnswers(due, context);
  const shown = ({ type, value }: Answer) =>
    `${context.test ? "New value: " : ""}${type === "password" ? "(password hidden)" : value}`;
  const comment = `Debconf selections ${context.test ? "would have been" : "were"} set.`;
  return changed(context, comment, new Map(due.map((answer) => [answer.question, shown(answer)])));
}

const set = defineState({
  doc: "Answers a package's debconf questions.",
  params: { name: word, data: questions },
  apply: ({ name, data }, context) =>
    converge(
      data.map((answer) => ({ ...answer, owner: name })),
      context,
    ),
});

const set_file = defineState({
  doc: "Sets the debconf answers in a file of selections, which may be a template.",
  params: {
    name: text,
    source: text,
    template: optional(oneOf("jinja")),
    context: optional(mapping),
    defaults: optional(mapping),
  },
  templateVariables: true,
  async apply(named, context, { kwargs }) {
    const content = await readSelections(named.source, context.saltenv, context);
    const variables = new Map([...kwargs, ...(named.defaults ?? []), ...(named.context ?? [])]);
    const path = named.source.replace(/^salt:\/\//, "");
    return converge(
      parseSelections(named.template ? await context.renderTemplate(content, path, variables) : content),
      context,
    );
  },
});

export const states: StateModule = { set, set_file };
