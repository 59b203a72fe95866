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

const CREDENTIAL_OPTION = {
  credential: {
    type: "string",
    describe: "Your credential file (default: BRINE_CREDENTIAL, else operator.creds in the config folder)",
  },
} as const;

const VERSIONS_OPTION = {
  "versions-report": {
    type: "flag",
    alias: ["V"],
    describe: "Show the versions of Brine and what it runs on",
  },
} as const;

export const ARGUMENT_OPTIONS = {
  "no-parse": { type: "strings", describe: "Keyword arguments, parted by commas, whose values stay text" },
  "args-stdin": { type: "flag", describe: "Read more options and arguments from standard input, one a line" },
} as const;

export const LINK_OPTION = {
  "link-salt-names": { type: "string", describe: "Link salt, salt-call and the rest, in this folder" },
} as const;

/** What ends the options of `brine-call`. */
export const HOST_OPTIONS = { ...CONFIG_OPTION, ...LOG_OPTION, ...VERSIONS_OPTION } as const;

/** What ends the options of the commands that use an operator's credential. */
export const OPERATOR_OPTIONS = { ...CONFIG_OPTION, ...CREDENTIAL_OPTION, ...HOST_OPTIONS } as const;

/** Options of all Salt's commands that Brine lacks. */
export const UNSUPPORTED_EVERYWHERE = {
  "--saltfile": "Use a shell alias, or set defaults in the config file.",
  "--hard-crash": "An unexpected error always prints its stack.",
  "--log-file --log-file-level": "Commands log to standard error; redirect that.",
  "-a --auth --eauth --external-auth -T --make-token --username --password":
    "Each operator has a credential: see --credential, and brine-key --issue-operator.",
  "--return --return_config --return_kwargs":
    "Every return is kept in the job cache; read it there or in SQL.",
  "--module-executors --executor-opts": "To run a command as another user, pass runas= to cmd.run.",
  "--profiling-path --enable-profiling": "Use NODE_OPTIONS=--cpu-prof.",
};
