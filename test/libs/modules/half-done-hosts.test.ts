import { describe, expect, it } from "vitest";
import { useThrowawayRoot } from "../../support/throwaway-root.ts";

const SET_UP = String.raw`
  rm -rf /etc/apt/sources.list.d/* /etc/apt/apt.conf.d/* /var/lib/apt/lists/* /var/lib/dpkg/triggers/*
  : > /var/lib/dpkg/status
  mkdir -p /var/repo tree/DEBIAN
  printf 'Package: alpha\nVersion: 1\nArchitecture: all\nMaintainer: Test\nDescription: a test\n' > tree/DEBIAN/control
  printf '#!/bin/sh\necho $NEEDRESTART_SUSPEND > /var/suspended\n' > tree/DEBIAN/postinst; chmod +x tree/DEBIAN/postinst
  dpkg-deb -Znone --build tree /var/repo/a.deb
  { cat tree/DEBIAN/control; echo 'Filename: ./a.deb'; echo "Size: $(wc -c < /var/repo/a.deb)"
    echo "SHA256: $(sha256sum < /var/repo/a.deb | cut -c-64)"; } > /var/repo/Packages
  echo 'deb [trusted=yes] file:/var/repo ./' > /etc/apt/sources.list
  cd /usr/lib/systemd/system
  unit() { printf "[Service]\nExecStart=/bin/true\n[Install]\n$2\n" > "$1.service"; }
  unit maria WantedBy=multi-user.target; ln -s maria.service my.service
  unit shell 'WantedBy=multi-user.target\nAlias=shelld.service'
  unit part WantedBy=multi-user.target; unit whole Also=part.service`;

/** A running systemd with a unit that crashes again and again. Like the real one, it misses a first drop-in. */
const SYSTEMCTL = `#!/bin/sh
case "$1" in
  is-system-running) echo running ;;
  is-active) if [ -e /run/stopped ]; then echo inactive; else echo activating; fi; exit 3 ;;
  show) printf 'Id=app@blue.service\\nLoadState=loaded\\nNeedDaemonReload=no\\nDropInPaths=%s\\n' "$(cat /run/loaded 2>/dev/null)" ;;
  list-units) echo 'app@blue.service loaded activating auto-restart App' ;;
  list-unit-files) echo 'app@.service disabled enabled' ;;
  daemon-reload) echo /etc/systemd/system/app@.service.d/* > /run/loaded; echo "$1" >> /run/log ;;
  stop) touch /run/stopped; echo "$1" >> /run/log ;;
  *) echo "$1" >> /run/log ;;
esac`;

describe("in a throwaway root", () => {
  const machine = useThrowawayRoot({ tools: ["apt-get", "dpkg-deb", "systemctl", "python3"], setUp: SET_UP });
  const stateOf = (unit: string) => machine.shell(`systemctl is-enabled ${unit} || :`);

  it("waits for the lock on apt's lists", async () => {
    // The holder lets go once apt has been refused, which a wrapper tells it.
    await machine.shell(`mkfifo /run/held /run/free
      /usr/bin/python3 -c 'import fcntl; f = open("/var/lib/apt/lists/lock", "w"); fcntl.lockf(f, fcntl.LOCK_EX); open("/run/held", "w").close(); open("/run/free").read()' >/dev/null 2>&1 &
      cat /run/held
      printf '#!/bin/sh\\nrm "$0.once" 2>/dev/null || exec /usr/bin/apt-get.real "$@"\\n/usr/bin/apt-get.real "$@"; code=$?; echo $code >/run/first; : >/run/free; exit $code\\n' >wrapper
      mv /usr/bin/apt-get /usr/bin/apt-get.real; install wrapper /usr/bin/apt-get; touch /usr/bin/apt-get.once`);
    await machine.call("pkg.refresh_db");
    expect([
      await machine.shell("cat /run/first"),
      await machine.call("pkg.latest_version", ["alpha"], { refresh: false }),
    ]).toEqual(["100\n", "1"]);
  });

  it("finishes an interrupted dpkg, and keeps needrestart from restarting the minion", async () => {
    await machine.shell("touch /var/lib/dpkg/updates/0000");
    expect(await machine.shell("apt-get install -y alpha 2>&1 || :")).toContain("dpkg was interrupted");
    await machine.converge("pkg.installed", { name: "alpha" });
    expect(await machine.shell("cat /var/suspended")).toBe("1\n");
  });

  it.each([
    ["my", "maria"],
    ["whole", "part"],
  ])("enables and disables the unit behind %s", async (name, unit) => {
    await machine.converge("service.enabled", { name });
    expect(await stateOf(unit)).toBe("enabled\n");
    await machine.converge("service.disabled", { name });
    expect(await stateOf(unit)).toBe("disabled\n");
  });

  it("disables a unit by the alias that enabling it made", async () => {
    await machine.shell("systemctl enable shell");
    await machine.converge("service.disabled", { name: "shelld" });
    expect(await stateOf("shell")).toBe("disabled\n");
  });

  it("predicts a cron job before cron is installed", async () => {
    await machine.shell("rm -f /usr/bin/crontab");
    expect((await machine.state("cron.present", { name: "job" }, true)).result).toBeNull();
  });

  it("with a stand-in for systemctl, stops a crash loop, lists instances, and loads a first drop-in", async () => {
    await machine.shell(`echo ${btoa(SYSTEMCTL)} | base64 -d > /usr/bin/systemctl`);
    expect(await machine.call("service.status", ["app*"])).toEqual({ "app@blue": false });
    await machine.converge("service.dead", { name: "app@blue" });
    await machine.shell(
      "mkdir /etc/systemd/system/app@.service.d; touch /etc/systemd/system/app@.service.d/limit.conf",
    );
    for (let times = 0; times < 2; times++) await machine.call("service.restart", ["app@blue"]);
    expect(await machine.shell("cat /run/log")).toBe("stop\ndaemon-reload\nrestart\nrestart\n");
  });
});
