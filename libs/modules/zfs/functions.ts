import {
  type ArgumentsOf,
  action,
  bindArguments,
  commaList,
  defineFunction,
  ExecutionError,
  type ExecutionModule,
  flag,
  integer,
  listOf,
  optional,
  type ParameterList,
  query,
  withDefault,
} from "../../execution/index.ts";
import { offByDefault, operand, optionalText } from "../../host/programs/index.ts";
import { type Dict, dict, isDict, type Value } from "../../python/index.ts";
import * as z from "./zfs.ts";

/** Salt's answer is `{created: True}` and the like. */
function change<P extends ParameterList>(
  outcome: string,
  doc: string,
  params: P,
  run: (zfs: z.Zfs, named: ArgumentsOf<P>) => Promise<unknown>,
) {
  return action(doc, params, async (named, context) => {
    await run(new z.Zfs(context), named);
    return dict({ [outcome]: true });
  });
}

/** Checks what `*args` caught. */
function namesOf(args: Value[]): string[] {
  return bindArguments({ params: { dataset: listOf(z.anyName) } }, [args], dict()).named.dataset;
}

const selection = {
  recursive: offByDefault,
  depth: optional(integer),
  type: optionalText,
  parsable: withDefault(flag, true),
};

function selectionOptions({ recursive, depth, type, parsable }: ArgumentsOf<typeof selection>): string[] {
  const limits = [...(depth === undefined ? [] : ["-d", String(depth)]), ...(type ? ["-t", type] : [])];
  return ["-H", ...z.switches({ p: parsable, r: recursive }), ...limits];
}

const recursive = offByDefault;
const creation = { create_parent: offByDefault, properties: z.propertiesParam };
const byField = (fields: readonly string[], values: string[]): Dict =>
  new Map(fields.map((field, at) => [field, z.typedValue(values[at] ?? "")]));

export const functions: ExecutionModule = {
  exists: query(
    "Returns whether a dataset exists, and is of a type.",
    { name: z.anyName, type: optionalText },
    async (named, context) => {
      const found = await new z.Zfs(context).typeOf(named.name);
      return (
        found !== undefined &&
        (named.type ?? "all").split(",").some((type) => type === "all" || type === found)
      );
    },
  ),
  list: action(
    "Returns datasets with some of their properties.",
    {
      name: optional(z.anyName),
      properties: withDefault(commaList(operand), ["used", "avail", "refer", "mountpoint"]),
      ...selection,
    },
    async (named, context) => {
      const fields = named.properties.filter((field) => field !== "name");
      const options = [...selectionOptions(named), "-o", ["name", ...fields].join(",")];
      const lines = await new z.Zfs(context).run("list", ...options, ...(named.name ? [named.name] : []));
      return new Map(lines.map(([name = "", ...values]) => [name, byField(fields, values)]));
    },
  ),
  get: defineFunction({
    doc: "Returns properties of datasets, each with its value and source.",
    mode: "supervised",
    params: {
      properties: withDefault(operand, "all"),
      fields: withDefault(commaList(operand), ["value", "source"]),
      ...selection,
    },
    varargs: "dataset",
    async run(named, context, { args }) {
      const fields = named.fields.filter((field) => field !== "name" && field !== "property");
      const options = [
        ...selectionOptions(named),
        "-o",
        ["name", "property", ...fields].join(","),
        named.properties,
      ];
      const found: Dict = new Map();
      for (const [name = "", property = "", ...values] of await new z.Zfs(context).run(
        "get",
        ...options,
        ...namesOf(args),
      )) {
        const known = found.get(name);
        found.set(name, (isDict(known) ? known : dict()).set(property, byField(fields, values)));
      }
      return found;
    },
  }),
  set: defineFunction({
    doc: "Sets the properties that the keywords name on datasets.",
    mode: "supervised",
    params: {},
    varargs: "dataset",
    varkwargs: "properties",
    async run(_, context, { args, kwargs }) {
      const { properties } = bindArguments(
        { params: { properties: z.propertiesParam } },
        [kwargs],
        dict(),
      ).named;
      if (!properties?.size) throw new ExecutionError("Name a property to set, as in compression=lz4.");
      await new z.Zfs(context).run("set", ...z.assignments(properties), ...namesOf(args));
      return dict({ set: true });
    },
  }),
  create: change(
    "created",
    "Creates a filesystem, or with volume_size a volume.",
    { name: z.datasetName, ...creation, volume_size: optional(z.sizeParam), sparse: offByDefault },
    (zfs, named) => zfs.make("create", [named.name], named),
  ),
  clone: change(
    "cloned",
    "Makes a dataset from a snapshot.",
    { name_a: z.snapshotName, name_b: z.datasetName, ...creation },
    (zfs, named) => zfs.make("clone", [named.name_a, named.name_b], named),
  ),
  snapshot: change(
    "snapshotted",
    "Takes a snapshot.",
    { snapshot: z.snapshotName, recursive, properties: z.propertiesParam },
    (zfs, named) => zfs.make("snapshot", [named.snapshot], named),
  ),
  destroy: change(
    "destroyed",
    "Destroys a dataset, snapshot or bookmark.",
    { name: z.anyName, force: offByDefault, recursive, recursive_all: offByDefault },
    (zfs, named) => zfs.destroy(named.name, named),
  ),
  inherit: change(
    "inherited",
    "Makes a dataset inherit a property.",
    { prop: operand, name: z.anyName, recursive },
    (zfs, named) => zfs.run("inherit", ...z.switches({ r: named.recursive }), named.prop, named.name),
  ),
  promote: change(
    "promoted",
    "Makes a clone independent of its origin.",
    { name: z.datasetName },
    (zfs, { name }) => zfs.run("promote", name),
  ),
  bookmark: change(
    "bookmarked",
    "Makes a bookmark of a snapshot.",
    { snapshot: z.snapshotName, bookmark: z.bookmarkName },
    (zfs, named) => zfs.run("bookmark", named.snapshot, named.bookmark),
  ),
  hold: change(
    "held",
    "Puts a hold on a snapshot.",
    { tag: operand, snapshot: z.snapshotName, recursive },
    (zfs, named) => zfs.run("hold", ...z.switches({ r: named.recursive }), named.tag, named.snapshot),
  ),
  release: change(
    "released",
    "Takes a hold off a snapshot.",
    { tag: operand, snapshot: z.snapshotName, recursive },
    (zfs, named) => zfs.run("release", ...z.switches({ r: named.recursive }), named.tag, named.snapshot),
  ),
  holds: query(
    "Returns a snapshot's holds, each with its time.",
    { snapshot: z.snapshotName },
    ({ snapshot }, context) => new z.Zfs(context).holds(snapshot),
  ),
};
