import { BEACON_KINDS, readBeacon } from "../../beacons/index.ts";
import {
  action,
  anyValue,
  type ExecutionFunction,
  type ExecutionModule,
  flag,
  query,
  text,
  withDefault,
} from "../../execution/index.ts";
import { dict, pythonStr, type Value } from "../../python/index.ts";
import { dumpYaml } from "../../yaml/index.ts";
import {
  changeOf,
  defineDeed,
  defineMainSwitch,
  editDuties,
  editParams,
  failure,
  readDuties,
} from "../common/duties.ts";

const on = withDefault(flag, true);

function shown(beacons: Value, asYaml: boolean): Value {
  return asYaml ? dumpYaml(dict({ beacons }), { flowStyle: false }) : beacons;
}

function defineWriter(done: "added" | "modified", doc: string): ExecutionFunction {
  return action(
    doc,
    { name: text, beacon_data: anyValue, ...editParams },
    ({ name, beacon_data, test }, context) =>
      editDuties("beacons", context, test, (duties) => {
        const old = duties.all().get(name);
        if (done === "added" && old !== undefined)
          return { result: true, comment: `Beacon ${name} is already configured.` };
        if (done === "modified" && old === undefined) return failure(`Beacon ${name} is not configured.`);
        try {
          readBeacon(name, beacon_data);
        } catch (error) {
          return failure(`Beacon ${name} can't be ${done}: ${(error as Error).message}.`);
        }
        const changes = changeOf(name, old, beacon_data);
        if (changes.size === 0) return { result: true, comment: `Beacon ${name} in correct state` };
        duties.define(name, beacon_data);
        const verb = done === "added" ? "Added" : "Modified";
        return {
          result: true,
          comment: test ? `Beacon: ${name} would be ${done}.` : `${verb} beacon: ${name}.`,
          changes,
        };
      }),
  );
}

export const functions: ExecutionModule = {
  list: query(
    "Returns the beacons, from the configuration, the pillar and beacons.add.",
    { return_yaml: on, include_pillar: on, include_opts: on, timeout: editParams.timeout },
    async ({ return_yaml, include_pillar, include_opts }, context) => {
      const duties = await readDuties("beacons", context);
      const isWanted = (name: Value): boolean =>
        duties.isFromPillar(pythonStr(name)) ? include_pillar : include_opts;
      return shown(new Map([...duties.all()].filter(([name]) => isWanted(name))), return_yaml);
    },
  ),
  list_available: query(
    "Returns the kinds of beacon that Brine has.",
    { return_yaml: on },
    ({ return_yaml }) => shown([...BEACON_KINDS], return_yaml),
  ),
  add: defineWriter("added", "Adds a beacon. beacon_data is the list of its settings."),
  modify: defineWriter("modified", "Replaces a beacon's settings."),
  delete: defineDeed("beacons", { done: "deleted", doc: "Removes a beacon." }),
  enable_beacon: defineDeed("beacons", { done: "enabled", doc: "Switches a beacon on." }),
  disable_beacon: defineDeed("beacons", { done: "disabled", doc: "Switches a beacon off." }),
  enable: defineMainSwitch("beacons", true),
  disable: defineMainSwitch("beacons", false),
  reset: action("Removes every beacon but the pillar's.", editParams, ({ test }, context) =>
    editDuties("beacons", context, test, (duties) => {
      for (const name of Array.from(duties.all().keys(), pythonStr))
        if (!duties.isFromPillar(name)) duties.define(name, null);
      return { result: true, comment: test ? "Beacons would be reset." : "Beacon configuration reset." };
    }),
  ),
  save: query("Does nothing, since each change is saved as it is made.", editParams, () =>
    dict({ result: true, comment: "Beacons saved." }),
  ),
};
