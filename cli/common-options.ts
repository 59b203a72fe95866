import { LOG_LEVELS } from "../libs/config/index.ts";

export const CONFIG_OPTION = {
  "config-dir": {
    type: "string",
    alias: ["c"],
    describe: "The config folder (default: BRINE_CONFIG_DIR, else /etc/brine)",
  },
} as const;

export const LOG_OPTION = {
  "log-level": { type: "string", alias: ["l"], choices: LOG_LEVELS, describe: "How much to log" },
} as const;
