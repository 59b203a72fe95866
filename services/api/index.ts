import { once } from "node:events";
import { readFileSync } from "node:fs";
import type { ServerOptions } from "node:https";
import type { AddressInfo } from "node:net";
import { BrineClient } from "../../libs/client/index.ts";
import {
  type ApiConfig,
  apiCertificate,
  apiUrl,
  ConfigError,
  type MasterConfig,
  masterPaths,
} from "../../libs/config/index.ts";
import type { Logger } from "../../libs/logging/index.ts";
import { buildServer } from "./http/server.ts";
import { StreamLimits } from "./http/stream-limits.ts";
import { allRoutes } from "./routes.ts";

interface Surroundings {
  readonly log: Logger;
  readonly signal: AbortSignal;
  onListening(): void;
}

/** Serves until the signal fires. It needs no master to start, and keeps no state but its open streams. */
export async function runApi(
  config: MasterConfig,
  settings: ApiConfig,
  { log, signal, onListening }: Surroundings,
): Promise<void> {
  const stopped = once(signal, "abort");
  const credentialFile = masterPaths(config).apiCredential;
  const client = new BrineClient({ configDir: config.configDir, credentialFile });
  const api = { settings, client, log, streams: new StreamLimits(settings) };
  const server = buildServer(
    api,
    allRoutes(api),
    settings.disable_ssl ? undefined : readTls(config, settings),
  );
  await server.listen({ host: settings.host, port: settings.port }).catch((cause: Error) => {
    const remedy = "Change host or port under rest_cherrypy.";
    throw new ConfigError(`The API can't listen: ${cause.message}. ${remedy}`, { cause });
  });
  const url = apiUrl({ ...settings, port: (server.server.address() as AddressInfo).port });
  log.info({ host: settings.host, url }, `Serving ${url}`);
  if (settings.disable_ssl) log.warn("disable_ssl is set, so passwords and tokens travel in the clear.");
  onListening();
  await stopped;
  await server.close();
  await client.close();
}

function readTls(config: MasterConfig, settings: ApiConfig): ServerOptions {
  const { certFile, keyFile } = apiCertificate(config, settings);
  try {
    const chain = [certFile, settings.ssl_chain ?? []].flat().map((file) => readFileSync(file, "utf8"));
    return { cert: chain.join("\n"), key: readFileSync(keyFile) };
  } catch (cause) {
    const remedy = settings.ssl_crt
      ? "Correct ssl_crt and ssl_key under rest_cherrypy, and let the API's user read those files."
      : "Run brine-master init again to make one, or set ssl_crt and ssl_key under rest_cherrypy.";
    throw new ConfigError(`The API has no certificate: ${(cause as Error).message}. ${remedy}`, { cause });
  }
}
