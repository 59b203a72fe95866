// The pages of docs/reference, made from the definitions of the functions, states and runners.
import {
  type ArgumentRules,
  moduleOf,
  Registry,
  type Signature,
  signatureOf,
} from "../libs/execution/index.ts";
import { modules } from "../libs/modules/index.ts";
import { RUNNERS, runnerUsage } from "../libs/runners/index.ts";

interface Entry {
  readonly name: string;
  readonly usage: string;
  readonly doc: string | undefined;
  /** Sentences in Markdown. */
  readonly notes?: readonly string[];
}

const code = (names: readonly string[]) => names.map((name) => `\`${name}\``).join(", ");

function ofDefinition([name, definition]: [string, Signature & { doc?: string }]): Entry {
  return { name, usage: signatureOf(name, definition), doc: definition.doc };
}

function stateNotes({ lacks = {}, aliases = {}, templateVariables }: ArgumentRules): string[] {
  return [
    ...Object.entries(aliases).map(([other, proper]) => `${code([other])} stands for ${code([proper])}.`),
    ...(templateVariables ? ["Further arguments reach its template."] : []),
    ...(Object.keys(lacks).length > 0 ? [`Not supported: ${code(Object.keys(lacks))}.`] : []),
  ];
}

function itemOf({ name, usage, doc, notes = [] }: Entry): string {
  if (!doc) throw new Error(`${name} has no doc. Give its definition one.`);
  const sentences = doc.replace(/\s+/g, " ").replace(/[\\`*<[]|\b_|_\b/g, "\\$&");
  return `- \`${usage}\`\\\n  ${[sentences, ...notes].join(" ")}`;
}

function page(title: string, introduction: string, entries: readonly Entry[]): string {
  const sorted = entries.toSorted((a, b) => (a.name < b.name ? -1 : 1));
  const names = [...new Set(sorted.map(({ name }) => moduleOf(name)))];
  const itemsOf = (module: string) => sorted.filter(({ name }) => moduleOf(name) === module).map(itemOf);
  return [
    "<!-- npm run docs writes this page from the definitions. Edit those. -->",
    `# ${title}`,
    introduction,
    names.map((module) => `[${module}](#${module})`).join(", "),
    ...names.map((module) => `## ${module}\n\n${itemsOf(module).join("\n")}`),
  ]
    .join("\n\n")
    .concat("\n");
}

/** Each page's text, by its file's name. */
export async function referencePages(): Promise<Record<string, string>> {
  const catalog = new Registry(modules);
  return {
    "functions.md": page(
      "Execution functions",
      "What `brine` and `brine-call` run, and what a minion's templates call. [Modules](../modules.md) explains the\n" +
        "options of commands, the limits and the differences from Salt.",
      Array.from(await catalog.listFunctions(), ofDefinition),
    ),
    "states.md": page(
      "State functions",
      "Each also takes the requisites and global arguments in [States](../states.md). An argument that is not supported\n" +
        "fails the state, unless its value is `None` or Salt's default. [Orchestration](../orchestration.md) has the `salt.*` states.",
      Array.from(await catalog.listStates(), (each) => ({
        ...ofDefinition(each),
        notes: stateNotes(each[1]),
      })),
    ),
    "runners.md": page(
      "Runners",
      "The functions of [`brine-run`](../cli.md). A word in capitals is required, and one in brackets shows its default.",
      Array.from(RUNNERS, ([name, runner]) => ({ name, usage: runnerUsage(name, runner), doc: runner.doc })),
    ),
  };
}
