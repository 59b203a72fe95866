import { defineState, type StateModule, text } from "../../execution/index.ts";
import { defineDeedState, isDefined, resultOf } from "../common/duties.ts";

export const states: StateModule = {
  present: defineState({
    doc: "Makes sure that the schedule has this entry. Its keys are the arguments, with job_args and job_kwargs for the function.",
    params: { name: text, function: text },
    varkwargs: "kwargs",
    async apply({ name, function: fun }, context, { kwargs }) {
      const verb = (await isDefined("schedule", context, name)) ? "modify" : "add";
      return resultOf(context, `schedule.${verb}`, [name], new Map([["function", fun], ...kwargs]));
    },
  }),
  absent: defineDeedState("schedule", "delete", "Makes sure that the schedule lacks this entry."),
  enabled: defineDeedState(
    "schedule",
    "enable_job",
    "Makes sure that an entry of the schedule is switched on.",
  ),
  disabled: defineDeedState(
    "schedule",
    "disable_job",
    "Makes sure that an entry of the schedule is switched off.",
  ),
};
