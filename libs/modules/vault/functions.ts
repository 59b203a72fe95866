import { action, anyValue, type ExecutionModule, type Parameter, text } from "../../execution/index.ts";
import { offByDefault, optionalText } from "../../host/programs/index.ts";
import { isDict, type Value } from "../../python/index.ts";
import { NoSecretError, Vault } from "./client.ts";

/** `None` is a default like any other. */
const fallback: Parameter<Value | undefined> = { ...anyValue, fallback: { value: undefined, shown: null } };

/** A default stands in for a missing secret alone: one for a Vault that is down would be written into files. */
async function orDefault(given: Value | undefined, read: () => Promise<Value>): Promise<Value> {
  try {
    return await read();
  } catch (error) {
    if (given !== undefined && error instanceof NoSecretError) return given;
    throw error;
  }
}

export const functions: ExecutionModule = {
  read_secret: action(
    "Returns a secret from Vault's key-value store, or one key of it.",
    { path: text, key: optionalText, metadata: offByDefault, default: fallback },
    ({ path, key, metadata, default: given }, context) =>
      orDefault(given, async () => {
        const { data, isVersioned } = await (await Vault.open(context)).read(path, "data");
        const secret = isVersioned && isDict(data) ? (data.get("data") ?? null) : data;
        if (key === undefined) return metadata ? data : secret;
        const value = isDict(secret) ? secret.get(key) : undefined;
        if (value === undefined) throw new NoSecretError(`The secret at ${path} has no key '${key}'.`);
        return value;
      }),
  ),
  list_secrets: action(
    "Lists the secrets under a path in Vault.",
    { path: text, default: fallback },
    (named, context) =>
      orDefault(
        named.default,
        async () => (await (await Vault.open(context)).read(named.path, "metadata")).data,
      ),
  ),
};
