import { action, type ExecutionModule, oneOf, query } from "../../execution/index.ts";
import { runTool } from "../../host/system/index.ts";
import { currentZone, hardwareClock, isZone, setHardwareClock, setZone, zoneName } from "./clock.ts";

function fromDate(doc: string, format: string) {
  return query(doc, {}, async (_, context) => (await runTool(context, ["date", format])).trim());
}

export const functions: ExecutionModule = {
  get_zone: query("Names the host's time zone, such as Europe/Berlin.", {}, currentZone),
  get_zonecode: fromDate("Gives the abbreviation of the time zone, such as CET.", "+%Z"),
  get_offset: fromDate("Gives the present offset from UTC, such as +0100.", "+%z"),
  zone_compare: query("Tells whether the host has this time zone.", { timezone: zoneName }, ({ timezone }) =>
    isZone(timezone),
  ),
  set_zone: action("Sets the host's time zone.", { timezone: zoneName }, async ({ timezone }) => {
    await setZone(timezone);
    return true;
  }),
  get_hwclock: query("Tells whether the hardware clock keeps UTC or localtime.", {}, hardwareClock),
  set_hwclock: action(
    "Sets whether the hardware clock keeps UTC or localtime.",
    { clock: oneOf("UTC", "localtime") },
    async ({ clock }, context) => {
      await setHardwareClock(clock, context);
      return true;
    },
  ),
};
