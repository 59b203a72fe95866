import {
  defineState,
  either,
  flag,
  INVALID,
  InvalidArgumentsError,
  listOf,
  optional,
  parameter,
  type StateContext,
  type StateModule,
  type StateResult,
  text,
  withDefault,
} from "../../execution/index.ts";
import { type Dict, dict, pythonStr, traverse, typeName } from "../../python/index.ts";

const prose = parameter("text", (value) =>
  Array.isArray(value) ? value.map(pythonStr).join("\n") : pythonStr(value ?? ""),
);
const commentParams = { name: text, comment: optional(prose) };

const flagOrRandom = either(
  flag,
  parameter("Random", (value) =>
    pythonStr(value).toLowerCase() === "random" ? Math.random() < 0.5 : INVALID,
  ),
);

function pretendChanges(): Dict {
  return dict({ testing: dict({ old: "Unchanged", new: "Something pretended to change" }) });
}

function react({ comment }: { comment?: string }, { watchedChanges }: StateContext): StateResult {
  const changes = dict({ "Requisites with changes": [...watchedChanges] });
  return { result: true, comment: comment ?? "Watch statement fired.", changes };
}

/** A state with a fixed result, and what it says instead in test mode. */
function fixed(result: boolean, changes: boolean, forecast?: string) {
  return defineState({
    doc: `${result ? "Succeeds" : "Fails"}, and reports ${changes ? "a made-up change" : "no change"}.`,
    params: commentParams,
    apply({ comment = result ? "Success!" : "Failure!" }, context) {
      const changed = changes ? pretendChanges() : undefined;
      if (!context.test || !forecast) return { result, comment, changes: changed };
      const predicted = changes ? null : result;
      return {
        result: predicted,
        comment: `If we weren't testing, this would be ${forecast}`,
        changes: changed,
      };
    },
    react,
  });
}

/** It takes any argument, so that it can hold defaults for `use`. */
const nop = defineState({
  doc: "Succeeds and does nothing, whatever its arguments.",
  params: { name: text },
  varkwargs: "kwargs",
  apply: () => ({ result: true, comment: "Success!" }),
  react: (_named, context) => react({}, context),
});

const configurable = defineState({
  doc: "Gives the result, changes and comment that it is told to.",
  strict: true,
  params: {
    ...commentParams,
    changes: withDefault(flagOrRandom, true),
    result: withDefault(flagOrRandom, true),
    warnings: optional(listOf(text)),
  },
  apply({ changes, result, comment = "", warnings }, context) {
    const common = { changes: changes ? pretendChanges() : undefined, warnings };
    if (!context.test) return { ...common, result, comment };
    return { ...common, result: changes ? null : true, comment: comment || "This is a test" };
  },
  react,
});

const showNotification = defineState({
  doc: "Shows a text as its comment.",
  params: { name: text, text: prose },
  apply: (named) => ({ result: true, comment: named.text }),
  react: (_named, context) => react({}, context),
});

const PILLAR_TYPES = [
  ["present", undefined],
  ["boolean", "bool"],
  ["integer", "int"],
  ["string", "str"],
  ["listing", "list"],
  ["dictionary", "dict"],
] as const;
const keys = withDefault(listOf(text), []);

const checkPillar = defineState({
  doc: "Fails unless pillar has these keys, with values of these types.",
  strict: true,
  params: {
    name: text,
    present: keys,
    boolean: keys,
    integer: keys,
    string: keys,
    listing: keys,
    dictionary: keys,
    verbose: withDefault(flag, false),
  },
  async apply(named, context) {
    const pillar = await context.pillar();
    const faults = new Set<string>();
    const passes: string[] = [];
    for (const [argument, type] of PILLAR_TYPES) {
      const shown = type ? `<class '${type}'>` : "None";
      for (const key of named[argument]) {
        const found = typeName(traverse(pillar, key, ":") ?? null);
        const fits = !type || found === type || (found === "bool" && type === "int");
        if (found === "NoneType") faults.add(`Pillar key "${key}" is missing.\n`);
        else if (fits) passes.push(`- ${key} (${shown})\n`);
        else faults.add(`Pillar key "${key}" is not ${shown}.\n`);
      }
    }
    if (faults.size + passes.length === 0) {
      throw new InvalidArgumentsError(
        `name a key under one of ${PILLAR_TYPES.map(([key]) => key).join(", ")}`,
      );
    }
    const report = named.verbose && passes.length > 0 ? ["Those keys passed the check:\n", ...passes] : [];
    return { result: faults.size === 0, comment: [...faults, ...report].join("") };
  },
  react: (_named, context) => react({}, context),
});

export const states: StateModule = {
  nop,
  succeed_without_changes: fixed(true, false),
  succeed_with_changes: fixed(true, true, "successful with changes"),
  fail_without_changes: fixed(false, false, "a failure!"),
  fail_with_changes: fixed(false, true, "failed with changes"),
  configurable_test_state: configurable,
  show_notification: showNotification,
  check_pillar: checkPillar,
};
