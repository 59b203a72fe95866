import { readdirSync, readFileSync, readlinkSync } from "node:fs";
import { afterEach, beforeEach, describe, expect, test } from "vitest";
import { until } from "../../support/commands.ts";
import { Host, NO_NAMESPACES, type Running, says } from "./host.ts";

const NAME = "master.brine.test";
const SILENT_RESOLVER = `require("node:dgram").createSocket("udp4")
  .on("message", () => console.log("asked")).bind(53, "127.0.0.1", () => console.log("bound"))`;
const PINGING = {
  master: NAME,
  retry_dns: 0.05,
  schedule: { alive: { function: "status.ping_master", args: [NAME], seconds: 0.01 } },
};

function footprint({ child: { pid } }: Running) {
  const proc = (path: string): string => readFileSync(`/proc/${pid}/${path}`, "utf8");
  const isSocket = (fd: string): boolean => readlinkSync(`/proc/${pid}/fd/${fd}`).startsWith("socket:");
  return {
    children: proc(`task/${pid}/children`).split(" ").filter(Boolean).length,
    sockets: readdirSync(`/proc/${pid}/fd`).filter(isSocket).length,
    residentMiB: Number(/VmRSS:\s*(\d+)/.exec(proc("status"))?.[1]) / 1024,
  };
}

describe("while the master's name can't be resolved", () => {
  let host: Host;
  beforeEach(async ({ skip }) => {
    skip(NO_NAMESPACES !== "", NO_NAMESPACES);
    host = await Host.isolated();
    host.write("master/master", "auto_accept: true");
  });
  afterEach(() => host?.destroy());

  const unsent = (): number => readdirSync(host.path("m/var/lib/brine/minion/spool/unsent")).length;

  test.for(["no network", "a resolver that never answers"])("with %s, nothing piles up", async (fault) => {
    await host.serve("--host", "127.0.0.1", "--host", NAME);
    host.write("master/bus.json", host.read("master/bus.json").replace(NAME, "127.0.0.1"));
    // A look-up that gets no answer outlasts the test, so a stop that waited for it would never end.
    host.write("resolv.conf", "nameserver 127.0.0.1\noptions timeout:30 attempts:5\n");
    const resolver =
      fault === "no network" ? undefined : host.start([process.execPath, "-e", SILENT_RESOLVER]);
    if (resolver) await says(resolver, "bound");
    const minion = host.startMinion("m", PINGING);
    const afterRuns = (runs: number) => until(() => unsent() >= runs && footprint(minion));
    const [early, late] = [await afterRuns(100), await afterRuns(600)];
    expect(late.children).toBe(0);
    // One look-up may be under way.
    expect(late.sockets).toBeLessThanOrEqual(early.sockets + 1);
    expect(late.residentMiB - early.residentMiB).toBeLessThan(20);
    if (resolver) expect(resolver.stdout).toContain("asked");

    minion.child.kill("SIGTERM");
    expect((await minion.done).output).toContain("Stopped.");
    // An ordinary exit waits for the resolver, so the minion ends by the signal itself.
    if (resolver) expect(minion.child.signalCode).toBe("SIGTERM");

    host.write("resolv.conf", "nameserver 127.0.0.1\noptions timeout:1 attempts:1\n");
    await says(host.startMinion("m", { ...PINGING, schedule: {} }), `${NAME} can't be resolved`);
    host.write("hosts", `127.0.0.1 ${NAME}\n`);
    await host.answers("m");
    await until(() => unsent() === 0);
    expect((await host.brine("m", "status.ping_master", NAME)).stdout).toContain("True");
  });

  test.for([
    [{ retry_dns: 0 }, "no network"],
    [{ retry_dns: 0.05, retry_dns_count: 2 }, "no network"],
    [{ retry_dns: 0.05, retry_dns_count: 1 }, "a resolver that never answers"],
  ] as const)("%j gives up, with %s", async ([settings, fault]) => {
    await host.must("brine-master", "init", "-c", "master", "--host", NAME);
    host.write("resolv.conf", "nameserver 127.0.0.1\noptions timeout:1 attempts:1\n");
    if (fault !== "no network") await says(host.start([process.execPath, "-e", SILENT_RESOLVER]), "bound");
    const { code, output } = await host.startMinion("m", settings).done;
    expect([code, output]).toEqual([69, expect.stringContaining("Giving up, as retry_dns")]);
    expect(output.includes("Trying again")).toBe(settings.retry_dns > 0);
  });
});
