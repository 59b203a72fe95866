import { expect, test } from "vitest";
import { useStandIns } from "../../../support/stand-ins.ts";

/** Follows zfs(8). A dataset is a folder, and each property a file in it. */
const ZFS = `
  verb=$1; shift; for last; do :; done; at=pool/$last
  case $verb in get|holds) ;; *) echo "$verb $*" >> calls;; esac
  put() { echo "\${1#*=}" | sed '/^none$/s/.*/0/' > "$at/.\${1%%=*}"; }
  case $verb in
    create|clone|snapshot|bookmark)
      mkdir -p "$at"; put type=filesystem; put origin=-
      case $verb in snapshot|bookmark) put type=$verb;; clone) put origin=some@snapshot;; esac
      while [ $# -gt 1 ]; do
        case $1 in -o) put "$2";; -V) put type=volume; put volsize=$2;; esac; shift
      done; exit;;
  esac
  [ -d "$at" ] || { echo "cannot open '$last': dataset does not exist" >&2; exit 1; }
  case $verb in
    get) [ $3 = value ] && exec cat "$at/.type"
      for key in $(echo $5 | tr , ' '); do printf '%s\\t%s\\n' $key "$(cat "$at/.$key" 2>/dev/null || echo -)"; done;;
    set) case $1 in volblocksize=*) echo "'volblocksize' is readonly" >&2; exit 1;; esac; put "$1";;
    promote) put origin=-;;
    hold) put hold=$1;;
    release) rm "$at/.hold";;
    holds) [ ! -f "$at/.hold" ] || printf '%s\\t%s\\tThu Jan  1 00:00 2026\\n' $last $(cat "$at/.hold");;
    destroy) rm -r "$at";;
  esac`;

const minion = useStandIns({}, { zfs: ZFS });
const calls = async () => (await minion.shell("cat calls; rm calls")).trim().split("\n");

test("a filesystem's properties are compared as zfs shows them, and only those that differ are set", async () => {
  const wanted = {
    name: "tank/db",
    create_parent: true,
    properties: { atime: false, recordsize: "8K", quota: "none", mountpoint: "/my db" },
  };
  await minion.converge("zfs.filesystem_present", wanted);
  await minion.shell("echo on > pool/tank/db/.atime");
  expect((await minion.converge("zfs.filesystem_present", wanted)).changes).toEqual({
    "tank/db": { atime: false },
  });
  expect((await minion.state("zfs.volume_absent", { name: "tank/db" })).changes).toEqual({});
  await minion.converge("zfs.filesystem_absent", { name: "tank/db", recursive: true });
  expect(await calls()).toEqual([
    "create -p -o atime=off -o recordsize=8192 -o quota=none -o mountpoint=/my db tank/db",
    "set atime=off tank/db",
    "destroy -r tank/db",
  ]);
});

test("volumes, snapshots, holds, bookmarks and clones", async () => {
  const snapshot = "tank/v@one";
  await minion.converge("zfs.volume_present", { name: "tank/v", volume_size: "1G", sparse: true });
  await minion.converge("zfs.volume_present", { name: "tank/v", volume_size: "1.5G" });
  await minion.converge("zfs.snapshot_present", { name: snapshot });
  await minion.converge("zfs.hold_present", { name: "keep", snapshot });
  await minion.converge("zfs.hold_absent", { name: "keep", snapshot });
  await minion.converge("zfs.bookmark_present", { name: "mark", snapshot });
  await minion.converge("zfs.filesystem_present", { name: "tank/c", cloned_from: snapshot });
  await minion.converge("zfs.promoted", { name: "tank/c" });
  expect(await calls()).toEqual([
    "create -s -V 1073741824 tank/v",
    "set volsize=1610612736 tank/v",
    "snapshot tank/v@one",
    "hold keep tank/v@one",
    "release keep tank/v@one",
    "bookmark tank/v@one tank/v#mark",
    "clone tank/v@one tank/c",
    "promote tank/c",
  ]);
  const refused = await minion.state("zfs.volume_present", {
    name: "tank/v",
    volume_size: "1.5G",
    properties: { volblocksize: "4K" },
  });
  expect(refused).toMatchObject({ result: false, comment: expect.stringContaining("readonly") });
  expect((await minion.state("zfs.snapshot_absent", { name: "tank/v" })).comment).toContain(
    "must be a snapshot",
  );
});
