import { loadMasterConfig, readApiConfig, resolveConfigDir } from "../../libs/config/index.ts";
import { runApi } from "../../services/api/index.ts";
import { CONFIG_OPTION, LOG_OPTION } from "../common-options.ts";
import { parseCommandLine, UsageError } from "../parser.ts";
import { runService, takeReadyNotifier } from "../service.ts";

const COMMAND = {
  name: "brine-api",
  usage: "[options]\n\nServes the HTTP API, as rest_cherrypy in the master's config describes it.",
  options: {
    ...CONFIG_OPTION,
    ...LOG_OPTION,
    host: { type: "string", describe: "Listen on this address, whatever the config says" },
    port: { type: "number", describe: "Listen on this port, whatever the config says; 0 takes a free one" },
  },
  examples: [
    ["brine-api", "Run the service in the foreground"],
    ["brine-api --port 8001", "Run a second one"],
  ],
} as const;

export async function main(argv: string[]): Promise<number> {
  const { options, words } = await parseCommandLine(COMMAND, argv);
  if (words.length > 0) throw new UsageError(`"${words.join(" ")}" is not a command. Give only options.`);
  const config = loadMasterConfig(resolveConfigDir(options["config-dir"]));
  const configured = readApiConfig(config);
  const { host = configured.host, port = configured.port } = options;
  if (!(Number.isInteger(port) && port >= 0 && port <= 65_535))
    throw new UsageError("--port takes a whole number up to 65535.");
  const level = options["log-level"] ?? config.settings.log_level;
  const onListening = takeReadyNotifier();
  return runService(
    COMMAND.name,
    { level, warnings: [...config.warnings, ...configured.warnings] },
    (log, signal) => runApi(config, { ...configured, host, port }, { log, signal, onListening }),
  );
}
