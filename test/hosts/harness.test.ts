import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { isAlive, until } from "../support/commands.ts";
import { HIERARCHIES } from "../support/hosts/host.ts";
import { useHosts } from "../support/hosts/index.ts";

const network = useHosts();

test("a host keeps its disk through a reboot and a power cut, has no way out, and leaves nothing", async () => {
  const host = await network.boot("web01");
  await host.write("/srv/kept", "text\n");
  await host.sh("touch /run/lost");
  const interrupted = host.run("touch /run/waiting; sleep infinity");
  await until(async () => (await host.run("test -e /run/waiting")).code === 0);
  await host.reboot();
  expect((await interrupted).code).not.toBe(0);
  await host.cutPower();
  await host.powerOn();
  expect(await host.read("/srv/kept")).toBe("text\n");
  expect((await host.run("test -e /run/lost")).code).toBe(1);
  expect(await host.sh("ip route")).toMatch(/^192\.0\.2\.0\/24 dev eth0 [^\n]*$/);

  const { pid } = host;
  const cgroups = HIERARCHIES.map((hierarchy) => join(hierarchy, host.cgroup));
  expect(cgroups.filter(existsSync)).toEqual(cgroups);
  await host.destroy();
  expect(isAlive(pid)).toBe(false);
  expect(cgroups.filter(existsSync)).toEqual([]);
});
