import {
  defineState,
  flag,
  type StateContext,
  type StateModule,
  type StateResult,
  text,
  withDefault,
} from "../../execution/index.ts";
import { changed, unchanged } from "../../execution/state-outcome.ts";
import { dict } from "../../python/index.ts";
import { isRebootPending, rebootTimeout } from "./power.ts";

function askForReboot(timeoutSeconds: number, context: StateContext): StateResult {
  if (!context.test) context.rebootAfterwards({ timeoutSeconds, delayMinutes: 0 });
  const comment = `The host ${context.test ? "would reboot" : "reboots"} after the last state of this run`;
  return changed(context, comment, dict({ reboot: true }));
}

export const states: StateModule = {
  reboot: defineState({
    doc: "Reboots the host after the run's last state: if packages need it, after a watched change, or always with only_on_pending_reboot=False.",
    strict: true,
    params: { name: text, only_on_pending_reboot: withDefault(flag, true), timeout: rebootTimeout },
    async apply({ only_on_pending_reboot, timeout }, context) {
      const isDue = !only_on_pending_reboot || (await isRebootPending(context));
      return isDue ? askForReboot(timeout, context) : unchanged("The host needs no reboot");
    },
    react: ({ timeout }, context) => askForReboot(timeout, context),
  }),
};
