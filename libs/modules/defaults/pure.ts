import {
  anyValue,
  definePureFunction,
  flag,
  InvalidArgumentsError,
  type PureModule,
  withDefault,
} from "../../execution/index.ts";
import { type Dict, deepCopy, isDict, typeName, updateDict, type Value } from "../../python/index.ts";

const PLACEMENT = { in_place: withDefault(flag, true), convert_none: withDefault(flag, true) };

export const pure: PureModule = {
  merge: definePureFunction({
    doc: "Merges src into dest recursively; in place, unless in_place=False.",
    params: { dest: anyValue, src: anyValue, merge_lists: withDefault(flag, false), ...PLACEMENT },
    run: (named) =>
      updateDict(destinationOf(named), asMapping("src", named.src, named.convert_none), {
        mergeLists: named.merge_lists,
      }),
  }),
  update: definePureFunction({
    doc: "Lays each value of dest over a copy of the defaults; in place, unless in_place=False.",
    params: { dest: anyValue, defaults: anyValue, merge_lists: withDefault(flag, true), ...PLACEMENT },
    run(named) {
      const nodes = destinationOf(named);
      const shared = asMapping("defaults", named.defaults, named.convert_none);
      for (const [name, node] of nodes) {
        const own = asMapping("each value of dest", node, named.convert_none);
        nodes.set(name, updateDict(deepCopy(shared), own, { mergeLists: named.merge_lists }));
      }
      return nodes;
    },
  }),
  deepcopy: definePureFunction({
    doc: "Gives a copy that shares nothing with the source.",
    params: { source: anyValue },
    run: ({ source }) => deepCopy(source),
  }),
};

function destinationOf(named: { dest: Value; in_place: boolean; convert_none: boolean }): Dict {
  const dest = asMapping("dest", named.dest, named.convert_none && !named.in_place);
  return named.in_place ? dest : deepCopy(dest);
}

function asMapping(name: string, value: Value, allowNone: boolean): Dict {
  if (value === null && allowNone) return new Map();
  if (isDict(value)) return value;
  throw new InvalidArgumentsError(`${name} must be a mapping; this ${typeName(value)} is not`);
}
