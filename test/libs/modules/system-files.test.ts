import { describe, expect, it } from "vitest";
import { useStandIns } from "../../support/stand-ins.ts";

/** Keeps one value in a file, so the host's kernel is never asked. */
const SYSCTL = String.raw`case "$1 $2" in
  '-n test.range') cat value ;;
  '-w test.range='[0-9]*) echo "$2" | cut -d= -f2 | tr ' ' '\t' > value ;;
  *) echo 'sysctl: setting key "test.range": Invalid argument' >&2 ;;
esac`;

const machine = useStandIns({}, { sysctl: SYSCTL });

describe("sysctl.present", () => {
  it("sets and saves a value, repairs drift, and saves nothing that the kernel refuses", async () => {
    const folder = await machine.shell(
      String.raw`echo 0 > value; printf '# test.range = 0\ntest.range=3\n' > conf; pwd`,
    );
    const given = { name: "test.range", value: "1 2", config: `${folder.trim()}/conf` };
    expect((await machine.converge("sysctl.present", given)).changes).toEqual({ "test.range": "1 2" });
    await machine.shell("echo 0 > value");
    await machine.converge("sysctl.present", given);
    expect((await machine.state("sysctl.present", { ...given, value: "bad" })).result).toBe(false);
    expect((await machine.state("sysctl.present", { ...given, value: "1\nother = 2" })).result).toBe(false);
    expect(await machine.shell("cat conf")).toBe("# test.range = 0\ntest.range = 1 2\n");
  });
});

describe("host states", () => {
  it("add, move and remove a name, and leave other lines as they are", async () => {
    const untouched = "# 10.0.0.1 db\n127.0.0.1   localhost\n";
    await machine.shell(`printf '${untouched}10.0.0.1 web db # rack 1\n' > hosts`);
    const { changes } = await machine.converge("host.present", {
      name: "db",
      ip: ["10.0.0.2", "fd00::2"],
      clean: true,
    });
    expect(changes).toEqual({
      added: { "10.0.0.2": ["db"], "fd00::2": ["db"] },
      removed: { "10.0.0.1": ["db"] },
    });
    await machine.converge("host.present", { name: "db", ip: "10.0.0.2", comment: "new" });
    await machine.converge("host.absent", { name: "db", ip: "fd00::2" });
    expect(await machine.shell("cat hosts")).toBe(
      `${untouched}10.0.0.1\t\tweb\t\t# rack 1\n10.0.0.2\t\tdb\t\t# new\n`,
    );
    expect((await machine.state("host.present", { name: "db", ip: "10.0.0" })).comment).toContain(
      "an IP address",
    );
  });
});
