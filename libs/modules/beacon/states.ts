import { defineState, flag, optional, type StateModule, text } from "../../execution/index.ts";
import { dict } from "../../python/index.ts";
import { defineDeedState, isDefined, resultOf } from "../common/duties.ts";

export const states: StateModule = {
  present: defineState({
    doc: "Makes sure that the minion has this beacon. Its settings are the arguments.",
    params: { name: text, save: optional(flag) },
    varkwargs: "kwargs",
    async apply({ name }, context, { kwargs }) {
      const verb = (await isDefined("beacons", context, name)) ? "modify" : "add";
      const settings = Array.from(kwargs, (setting) => new Map([setting]));
      return resultOf(context, `beacons.${verb}`, [name, settings], dict());
    },
  }),
  absent: defineDeedState("beacons", "delete", "Makes sure that the minion lacks this beacon."),
  enabled: defineDeedState("beacons", "enable_beacon", "Makes sure that a beacon is switched on."),
  disabled: defineDeedState("beacons", "disable_beacon", "Makes sure that a beacon is switched off."),
};
