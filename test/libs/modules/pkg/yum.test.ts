import { expect, it } from "vitest";
import { useThrowawayRoot } from "../../../support/throwaway-root.ts";

/** Scripts stand in for rpm and for yum 3, which wraps a long row, and downgrades only when told to. */
const SET_UP = String.raw`
  rm -f /usr/bin/dnf /usr/bin/yum /usr/bin/rpm; echo 'alpha noarch (none) 2.0 1' > /run/installed; touch /run/locks
  printf '#!/bin/sh\ncat /run/installed' > /usr/bin/rpm
  cat > /usr/bin/yum <<'END'
#!/bin/sh
case "$*" in
  *"list available --showduplicates"*) printf 'Available Packages\nalpha.noarch  1.0-1  base\nalpha.noarch\n      2.0-1  updates\n' ;;
  *"list available"*) echo 'Error: No matching Packages to list' >&2; exit 1 ;;
  *--refresh*|*repoquery*|*--available*) exit 2 ;;
  *check-update) printf '\nbeta.x86_64  1:3-1  updates\nObsoleting Packages\ngamma.noarch  1-1  updates\n'; exit 100 ;;
  *"downgrade alpha-1.0-1") echo 'alpha noarch (none) 1.0 1' > /run/installed ;;
  *"versionlock list") cat /run/locks ;;
  *"versionlock add alpha") echo '0:alpha-1.0-1.*' > /run/locks ;;
  *"versionlock delete 0:alpha-1.0-1.*") : > /run/locks ;;
esac
END
  chmod +x /usr/bin/yum /usr/bin/rpm`;

const machine = useThrowawayRoot({
  tools: [],
  grains: { os_family: "RedHat", osarch: "x86_64" },
  setUp: SET_UP,
});

it("uses yum where there is no dnf", async () => {
  expect(await machine.call("pkg.list_repo_pkgs", ["alpha"])).toEqual({ alpha: ["2.0-1", "1.0-1"] });
  expect(await machine.call("pkg.list_upgrades")).toEqual({ beta: "1:3-1" });
  expect((await machine.converge("pkg.installed", { name: "alpha", version: "1.*" })).changes).toEqual({
    alpha: { old: "2.0-1", new: "1.0-1" },
  });
  await machine.converge("pkg.held", { name: "alpha" });
  await machine.converge("pkg.unheld", { name: "alpha" });
});
