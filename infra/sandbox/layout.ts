import { existsSync, readFileSync, realpathSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { join, resolve } from "node:path";
import * as v from "valibot";
import { validate } from "../../libs/protocol/index.ts";

export class SandboxError extends Error {
  override name = "SandboxError";
}

const planSchema = v.object({
  format: v.literal(1),
  /** `external` when the user's own `master` file names a database. */
  database: v.picklist(["postgres", "embedded", "external"]),
  databasePort: v.number(),
  brokers: v.array(v.object({ port: v.number(), clusterPort: v.number() })),
  /** For an API whose config names none. */
  apiPort: v.optional(v.number()),
  standby: v.boolean(),
  simulated: v.number(),
});

/** What a sandbox consists of, as `up` last decided. */
export type Plan = v.InferOutput<typeof planSchema>;

/** Where a sandbox keeps things. */
export class Layout {
  readonly dir: string;

  constructor(dir: string) {
    this.dir = resolve(dir);
  }

  /** The same, whichever link the folder was named through. */
  get realDir(): string {
    return realpathSync(this.dir);
  }

  path(...parts: string[]): string {
    return join(this.dir, ...parts);
  }

  minionDir(id: string): string {
    return this.path("minions", id);
  }

  readPlan(): Plan | undefined {
    const path = this.path("run", "sandbox.json");
    return existsSync(path) ? validate(planSchema, JSON.parse(readFileSync(path, "utf8"))) : undefined;
  }

  requirePlan(): Plan {
    const plan = this.readPlan();
    if (!plan)
      throw new SandboxError(`${this.dir} holds no sandbox. Make one with: brine-dev up ${this.dir}`);
    return plan;
  }

  writePlan(plan: Plan): void {
    writeFileSync(this.path("run", "sandbox.json"), `${JSON.stringify(plan, null, 2)}\n`);
  }
}

/** `broker`, `broker-2`, `broker-3`. */
export function numbered(name: string, index: number): string {
  return index === 0 ? name : `${name}-${index + 1}`;
}

function isFree(port: number): Promise<boolean> {
  return new Promise((answer) => {
    const server = createServer().once("error", () => answer(false));
    server.listen({ host: "127.0.0.1", port }, () => server.close(() => answer(true)));
  });
}

/** Below the range of outgoing connections, none of which can then take the port while its server is stopped. */
export async function freePort(preferred?: number): Promise<number> {
  for (let port = preferred; ; port = undefined) {
    port ??= 10_000 + Math.floor(Math.random() * 22_000);
    if (await isFree(port)) return port;
  }
}
