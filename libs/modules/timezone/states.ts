import { defineState, flag, type StateModule, withDefault } from "../../execution/index.ts";
import { changed, unchanged } from "../../execution/state-outcome.ts";
import { dict } from "../../python/index.ts";
import { hardwareClock, isZone, setHardwareClock, setZone, zoneName } from "./clock.ts";

const system = defineState({
  doc: "Sets the host's time zone. Unless utc is False, it also has the hardware clock keep UTC.",
  params: { name: zoneName, utc: withDefault(flag, true) },
  strict: true,
  async apply({ name, utc }, context) {
    const changes = dict();
    const notes: string[] = [];
    if (!(await isZone(name))) {
      if (!context.test) await setZone(name);
      changes.set("timezone", name);
      notes.push(context.test ? `Timezone ${name} needs to be set` : `Set timezone ${name}`);
    }
    if (utc && (await hardwareClock()) !== "UTC") {
      if (!context.test) await setHardwareClock("UTC", context);
      changes.set("utc", true);
      notes.push(context.test ? "UTC needs to be set to True" : "Set UTC to True");
    }
    if (changes.size === 0)
      return unchanged(`Timezone ${name} already set${utc ? `, UTC already set to ${name}` : ""}`);
    return changed(context, notes.join(", "), context.test ? dict() : changes);
  },
});

export const states: StateModule = { system };
