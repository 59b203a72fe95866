import * as v from "valibot";
import { type ExecutionContext, ExecutionError, NotThereError } from "../../execution/index.ts";
import type { Json } from "../../python/index.ts";
import { findProgram, runProgram, settingsOf } from "../programs/index.ts";
import { httpExchange } from "../sources/http.ts";
import { errorCode } from "../system/index.ts";

export type Fields = { [key: string]: Json | undefined };
export const fields = v.custom<Fields>(
  (value) => typeof value === "object" && value !== null && !Array.isArray(value),
);

export class DockerError extends ExecutionError {
  override name = "DockerError";
  readonly status: number;

  constructor(status: number, message: string) {
    super(`Docker answered ${status}: ${message}`);
    this.status = status;
  }
}

/** Builds a path of the API. A name stays one value in it, whatever it holds. */
export function route(parts: TemplateStringsArray, ...values: (string | number | boolean)[]): string {
  return String.raw(parts, ...values.map((value) => encodeURIComponent(value)));
}

/** The Docker daemon, by its Engine API, in the newest version that it has. */
export class Docker {
  readonly context: ExecutionContext;
  readonly #url: string;

  private constructor(context: ExecutionContext, url: string) {
    this.context = context;
    this.#url = url;
  }

  static async open(context: ExecutionContext): Promise<Docker> {
    const url =
      (await settingsOf(context, "docker."))("url") ??
      (process.env.DOCKER_HOST || "unix:///var/run/docker.sock");
    if (!/^(unix|tcp):\/\/./.test(url) || (url.startsWith("tcp") && process.env.DOCKER_TLS_VERIFY))
      throw new ExecutionError(
        "docker.url must be unix://PATH or tcp://HOST:PORT. Brine has no TLS or SSH for Docker.",
      );
    return new Docker(context, url.replace(/^unix:\/\/\/?/, "unix:///"));
  }

  async send(method: "GET" | "POST" | "DELETE", path: string, content?: Fields): Promise<Buffer> {
    const [scheme, address = ""] = this.#url.split("://");
    const url = new URL(`http://${scheme === "unix" ? "docker" : address}${path}`);
    const { response, bytes: body } = await httpExchange(url, {
      method,
      socketPath: scheme === "unix" ? address : undefined,
      headers: content && { "content-type": "application/json" },
      body: content && Buffer.from(JSON.stringify(content)),
      verifySsl: true,
      // Waiting for a container may take any time.
      idleSeconds: 0,
      signal: this.context.signal,
    }).catch((error: Error) => {
      const message = `Can't reach Docker at ${this.#url}: ${error.message}`;
      const isAbsent = ["ENOENT", "ECONNREFUSED"].includes(errorCode(error) ?? "");
      throw isAbsent ? new NotThereError(message) : new ExecutionError(message);
    });
    const { statusCode: status = 0 } = response;
    if (status < 400) return body;
    const complaint = v.safeParse(
      v.pipe(v.string(), v.parseJson(), v.object({ message: v.string() })),
      String(body),
    );
    throw new DockerError(status, complaint.success ? complaint.output.message : String(body).trim());
  }

  async ask<T>(
    method: "GET" | "POST" | "DELETE",
    path: string,
    schema: v.GenericSchema<unknown, T>,
    content?: Fields,
  ): Promise<T> {
    const parsed = v.safeParse(
      v.pipe(v.string(), v.parseJson(), schema),
      String(await this.send(method, path, content)),
    );
    if (parsed.success) return parsed.output;
    throw new ExecutionError(
      `Docker's answer to ${path} has no valid ${v.getDotPath(parsed.issues[0]) ?? "JSON"}.`,
    );
  }

  /** Gives `undefined` when there is no such thing. */
  find<T>(path: string, schema: v.GenericSchema<unknown, T>): Promise<T | undefined> {
    return unlessGone(this.ask("GET", path, schema));
  }

  /** Runs the `docker` command, which alone knows the logins to registries and how to send a build's folder. */
  async command(args: readonly string[], stdin?: string): Promise<string> {
    const argv = [findProgram(["docker"], "Docker"), ...args];
    return (await runProgram(this.context, { argv, stdin, env: { DOCKER_HOST: this.#url } })).stdout.trim();
  }
}

export function unlessGone<T>(request: Promise<T>): Promise<T | undefined> {
  return request.catch((error) => {
    if (error instanceof DockerError && error.status === 404) return undefined;
    throw error;
  });
}
