import {
  ExecutionError,
  NotThereError,
  optional,
  type Parameter,
  type StateContext,
  type StateModule,
  text,
} from "../../execution/index.ts";
import { offByDefault, operand } from "../../host/programs/index.ts";
import { type Dict, dict, pythonStr, type Value } from "../../python/index.ts";
import { definePlannedState, type Plan, type Step } from "../common/planned-state.ts";
import * as z from "./zfs.ts";

function step(subject: string, deed: string, changes: [string, Value], run: Step["run"]): Step {
  return {
    due: `${subject} would be ${deed}`,
    done: `${subject} was ${deed}`,
    changes: new Map([changes]),
    run,
  };
}

function typed(properties: Dict): Dict {
  return new Map(
    [...properties].map(([key, value]) => [
      key,
      value === null ? null : z.typedValue(z.exactValue(pythonStr(key), value)),
    ]),
  );
}

type DatasetRequest = z.Creation & { readonly name: string; readonly cloned_from?: string };

async function planDataset(
  type: "filesystem" | "volume",
  named: DatasetRequest,
  context: StateContext,
): Promise<Plan> {
  const { name, cloned_from, volume_size } = named;
  const zfs = new z.Zfs(context);
  const subject = `${type} ${name}`;
  const wanted: Dict = new Map([...(named.properties ?? []), ...dict({ volsize: volume_size })]);
  const found = await zfs.typeOf(name);
  if (found === undefined) {
    const deed = cloned_from ? "cloned" : "created";
    return step(subject, deed, [name, wanted.size > 0 ? typed(wanted) : deed], () =>
      cloned_from
        ? zfs.make("clone", [cloned_from, name], { properties: wanted, create_parent: named.create_parent })
        : zfs.make("create", [name], named),
    );
  }
  if (found !== type) throw new ExecutionError(`${name} is a ${found}, not a ${type}.`);
  const current = wanted.size > 0 ? await zfs.properties(name, [...wanted.keys()].map(pythonStr)) : new Map();
  const update = new Map(
    [...wanted].filter(([key, value]) => current.get(key) !== z.exactValue(pythonStr(key), value)),
  );
  if (update.size === 0) return `${subject} is uptodate`;
  return step(subject, "updated", [name, typed(update)], async () => {
    for (const assignment of z.assignments(update)) await zfs.run("set", assignment, name);
  });
}

function absent(type: string, name: Parameter<string>) {
  return definePlannedState({
    doc: `Makes sure that a ZFS ${type} doesn't exist.`,
    params: { name, force: offByDefault, recursive: offByDefault },
    async plan(named, context) {
      const zfs = new z.Zfs(context);
      const subject = `${type} ${named.name}`;
      if ((await zfs.typeOf(named.name)) !== type) return `${subject} is absent`;
      return step(subject, "destroyed", [named.name, "destroyed"], () => zfs.destroy(named.name, named));
    },
  });
}

function hold(isWanted: boolean) {
  return definePlannedState({
    doc: `Makes sure that a ZFS snapshot ${isWanted ? "has" : "lacks"} a hold.`,
    params: { name: operand, snapshot: z.snapshotName, recursive: offByDefault },
    async plan({ name, snapshot, recursive }, context) {
      const zfs = new z.Zfs(context);
      const subject = `hold ${name} on ${snapshot}`;
      const isHeld = (await zfs.typeOf(snapshot)) !== undefined && (await zfs.holds(snapshot)).has(name);
      if (isHeld === isWanted) return `${subject} is ${isWanted ? "present" : "absent"}`;
      const deed = isWanted ? "held" : "released";
      return step(subject, isWanted ? "added" : deed, [snapshot, new Map([[name, deed]])], () =>
        zfs.run(isWanted ? "hold" : "release", ...z.switches({ r: recursive }), name, snapshot),
      );
    },
  });
}

const datasetParams = {
  name: z.datasetName,
  create_parent: offByDefault,
  properties: z.propertiesParam,
  cloned_from: optional(z.snapshotName),
};

export const states: StateModule = {
  filesystem_present: definePlannedState({
    doc: "Makes sure that a ZFS filesystem exists, with the given properties.",
    params: datasetParams,
    plan: (named, context) => planDataset("filesystem", named, context),
  }),
  volume_present: definePlannedState({
    doc: "Makes sure that a ZFS volume exists, with the given size and properties.",
    params: { ...datasetParams, volume_size: z.sizeParam, sparse: offByDefault },
    plan: (named, context) => planDataset("volume", named, context),
  }),
  snapshot_present: definePlannedState({
    doc: "Makes sure that a ZFS snapshot exists.",
    params: { name: z.snapshotName, recursive: offByDefault, properties: z.propertiesParam },
    async plan(named, context) {
      const { name, properties } = named;
      const zfs = new z.Zfs(context);
      if (await zfs.typeOf(name)) return "snapshot is present";
      const outcome = properties?.size ? typed(properties) : "snapshotted";
      return step(`snapshot ${name}`, "created", [name, outcome], () => zfs.make("snapshot", [name], named));
    },
  }),
  bookmark_present: definePlannedState({
    doc: "Makes sure that a ZFS bookmark exists. A bare name is one in the snapshot's dataset.",
    params: { name: text, snapshot: z.snapshotName },
    async plan({ name: given, snapshot }, context) {
      const name = /[#/]/.test(given) ? given : `${snapshot.split("@")[0]}#${given}`;
      if (z.bookmarkName.convert(name) !== name) throw new ExecutionError(`invalid bookmark name: ${given}`);
      const zfs = new z.Zfs(context);
      if (await zfs.typeOf(name)) return "bookmark is present";
      return step(snapshot, `bookmarked as ${name}`, [name, snapshot], () =>
        zfs.run("bookmark", snapshot, name),
      );
    },
  }),
  promoted: definePlannedState({
    doc: "Makes sure that a ZFS dataset is no clone of another, by promoting it.",
    params: { name: z.datasetName },
    async plan({ name }, context) {
      const zfs = new z.Zfs(context);
      if (!(await zfs.typeOf(name))) throw new NotThereError(`dataset ${name} does not exist`);
      if ((await zfs.properties(name, ["origin"])).get("origin") === "-") return `${name} already promoted`;
      return step(name, "promoted", [name, "promoted"], () => zfs.run("promote", name));
    },
  }),
  hold_present: hold(true),
  hold_absent: hold(false),
  filesystem_absent: absent("filesystem", z.datasetName),
  volume_absent: absent("volume", z.datasetName),
  snapshot_absent: absent("snapshot", z.snapshotName),
  bookmark_absent: absent("bookmark", z.bookmarkName),
};
