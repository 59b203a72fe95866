import { Policy, RuleError } from "../../../libs/access/index.ts";
import { ConfigError, type MasterConfig } from "../../../libs/config/index.ts";
import type { Backend } from "../../../libs/protocol/index.ts";
import { type Authenticator, authenticatorFor } from "./backends/index.ts";

/** Who may do what, and how each backend checks a password. */
export type MasterPolicy = Policy & { readonly authenticators: ReadonlyMap<string, Authenticator> };

const parsed = new WeakMap<MasterConfig, MasterPolicy>();

/** Throws a `ConfigError` if a rule or a backend's setting doesn't parse. */
export function policyOf(config: MasterConfig): MasterPolicy {
  const policy = parsed.get(config) ?? parse(config);
  parsed.set(config, policy);
  return policy;
}

function parse(config: MasterConfig): MasterPolicy {
  try {
    const policy = new Policy(config.opts);
    const authenticators = new Map<Backend, Authenticator>(
      Array.from(policy.backends, ([backend, options]) => [
        backend,
        authenticatorFor(backend, options, config),
      ]),
    );
    return Object.assign(policy, { authenticators });
  } catch (cause) {
    if (!(cause instanceof RuleError)) throw cause;
    const file = config.origins.get(/^[\w.]+/.exec(cause.message)?.[0] ?? "") ?? config.configDir;
    throw new ConfigError(`${file}: ${cause.message}`, { cause });
  }
}
