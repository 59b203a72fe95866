import {
  type ApiConfig,
  ConfigError,
  loadMasterConfig,
  readApiConfig,
  wantsApi,
} from "../../libs/config/index.ts";
import { isDict } from "../../libs/python/index.ts";
import type { Layout, Plan } from "./layout.ts";

export function runsApi(layout: Layout): boolean {
  try {
    return wantsApi(loadMasterConfig(layout.dir));
  } catch (error) {
    // A broken config must not keep the other processes from being stopped and started.
    if (error instanceof ConfigError) return false;
    throw error;
  }
}

/** The API's settings, if the sandbox runs one. Where the config names no address, it has a free port on loopback. */
export function sandboxApi(layout: Layout, plan: Plan): ApiConfig | undefined {
  const config = loadMasterConfig(layout.dir);
  if (!wantsApi(config)) return undefined;
  const given = config.opts.get("rest_cherrypy");
  const names = (key: string): boolean => isDict(given) && given.has(key);
  const settings = readApiConfig(config);
  return {
    ...settings,
    host: names("host") ? settings.host : "127.0.0.1",
    port: names("port") ? settings.port : (plan.apiPort ?? settings.port),
  };
}
