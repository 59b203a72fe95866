import { execFileSync } from "node:child_process";
import { definePillarFunction, type PillarModule } from "../../execution/index.ts";
import { dateArgument, timeParams } from "./time.ts";

export const inPillar: PillarModule = {
  time: definePillarFunction({
    params: timeParams,
    run: ({ format }) =>
      execFileSync("date", [dateArgument(format)], {
        encoding: "utf8",
        env: { ...process.env, LC_ALL: "C.UTF-8" },
      }).replace(/\n$/, ""),
  }),
};
