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
  printf '[Service]\nExecStart=/bin/true\n[Install]\nWantedBy=multi-user.target\n' > /usr/lib/systemd/system/web.service`;

describe("in a throwaway root", () => {
  const machine = useThrowawayRoot({ tools: ["apt-get", "dpkg-deb", "systemctl", "python3"], setUp: SET_UP });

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

  it("only enables a service while systemd isn't running", async () => {
    const { comment } = await machine.converge("service.running", { name: "web", enable: true });
    expect(comment).toContain("not started, as systemd is offline");
    expect(await machine.shell("systemctl is-enabled web")).toBe("enabled\n");
  });
});
