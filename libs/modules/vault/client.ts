import { readFile } from "node:fs/promises";
import * as v from "valibot";
import { type ExecutionContext, ExecutionError } from "../../execution/index.ts";
import { hideLogins } from "../../host/programs/index.ts";
import { httpExchange } from "../../host/sources/http.ts";
import {
  dict,
  isDict,
  JsonError,
  parseJson,
  pythonStr,
  toPlain,
  traverse,
  type Value,
} from "../../python/index.ts";

const IDLE_SECONDS = 30;

const settingsSchema = v.object({
  url: v.pipe(v.string(), v.url(), v.regex(/^https?:/)),
  namespace: v.nullish(v.string()),
  /** `False`, or the file of the authority to trust. */
  verify: v.nullish(v.union([v.boolean(), v.string()])),
  auth: v.variant("method", [
    v.object({ method: v.optional(v.literal("token")), token: v.string() }),
    v.object({ method: v.literal("approle"), role_id: v.string(), secret_id: v.optional(v.string()) }),
  ]),
});

type Settings = v.InferOutput<typeof settingsSchema>;

/** Vault has nothing at that path, or the secret has no such key. */
export class NoSecretError extends ExecutionError {
  override name = "NoSecretError";
}

export class Vault {
  readonly #settings: Settings;
  readonly #signal: AbortSignal;
  #token: string | undefined;

  private constructor(settings: Settings, signal: AbortSignal) {
    this.#settings = settings;
    this.#signal = signal;
  }

  static async open({ opts, signal }: ExecutionContext): Promise<Vault> {
    const parsed = v.safeParse(settingsSchema, toPlain(opts.get("vault") ?? dict()));
    if (!parsed.success) {
      throw new ExecutionError(
        `The minion's config lacks a valid vault:${v.getDotPath(parsed.issues[0])?.replaceAll(".", ":") ?? "url"}. ` +
          "It needs a url, and auth by token or approle: Brine's master issues no Vault tokens.",
      );
    }
    const vault = new Vault(parsed.output, signal);
    const { auth } = parsed.output;
    if (auth.method !== "approle") vault.#token = auth.token;
    else {
      const login = JSON.stringify({ role_id: auth.role_id, secret_id: auth.secret_id });
      vault.#token = pythonStr(
        traverse(await vault.#ask("auth/approle/login", "", login), "auth:client_token", ":") ?? "",
      );
    }
    return vault;
  }

  /** The `data` at a path. Version 2 of the key-value store keeps it under `section`, after the mount's name. */
  async read(path: string, section: "data" | "metadata"): Promise<{ data: Value; isVersioned: boolean }> {
    const given = path.replace(/^\/+/, "");
    // A token may be allowed to read a secret, but not to ask about its mount.
    const about = await this.#ask(`sys/internal/ui/mounts/${given}`).catch(() => null);
    const mount = traverse(about, "data:path", ":");
    const isVersioned = typeof mount === "string" && traverse(about, "data:options:version", ":") === "2";
    const rest = isVersioned ? given.slice(mount.length) : "";
    const full = isVersioned && !rest.startsWith(`${section}/`) ? `${mount}${section}/${rest}` : given;
    const answer = await this.#ask(full, section === "metadata" ? "?list=true" : "");
    return { data: traverse(answer, "data", ":") ?? null, isVersioned };
  }

  async #ask(path: string, search = "", body?: string): Promise<Value> {
    const { url, namespace, verify } = this.#settings;
    if (path.split("/").includes("..")) throw new ExecutionError("A Vault path can't hold '..'.");
    const address = new URL(
      `${url.replace(/\/+$/, "")}/v1/${path.split("/").map(encodeURIComponent).join("/")}${search}`,
    );
    const send = async () =>
      httpExchange(address, {
        method: body ? "POST" : "GET",
        headers: {
          ...(this.#token && { "x-vault-token": this.#token }),
          ...(namespace && { "x-vault-namespace": namespace }),
        },
        body: body === undefined ? undefined : Buffer.from(body),
        verifySsl: verify !== false,
        tls: { ca: typeof verify === "string" ? await readFile(verify) : undefined },
        signal: this.#signal,
        idleSeconds: IDLE_SECONDS,
      });
    const { response, bytes } = await send().catch((error: Error) => {
      throw new ExecutionError(`Can't reach Vault at ${hideLogins(url)}: ${error.message}`);
    });
    const status = response.statusCode;
    if (status === 404) throw new NoSecretError(`Vault has nothing at ${path}.`);
    const answer = jsonOf(bytes);
    if (status === 200 && isDict(answer)) return answer;
    throw new ExecutionError(
      `Vault answered ${path} with HTTP ${status}: ${pythonStr(traverse(answer, "errors:0", ":") ?? "no reason")}`,
    );
  }
}

function jsonOf(content: Buffer): Value {
  try {
    return parseJson(String(content));
  } catch (error) {
    if (error instanceof JsonError) return null;
    throw error;
  }
}
