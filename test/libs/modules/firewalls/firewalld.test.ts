import { expect, it } from "vitest";
import { useStandIns } from "../../../support/stand-ins.ts";

/** Follows firewall-cmd(1). Each list is a file, under `saved` or `running`, and a rich rule gets its quotes. */
const FIREWALL_CMD = String.raw`
  test ! -e stopped || exit 252
  mkdir -p saved/zones/public saved/services running/zones/public; place=running
  for word; do case $word in
    --permanent) place=saved ;;
    --zone=*) place=$place/zones/$(echo "$word" | cut -d= -f2); test -d $place || exit 112 ;;
    --service=*) place=$place/services/$(echo "$word" | cut -d= -f2) ;;
  esac; done
  item=$(echo "$word" | cut -s -d= -f2-); noun=$(echo "$word" | sed -E 's/^--[a-z]+-//; s/=.*//; s/s$//')
  test $noun != rich-rule || item=$(echo "$item" | tr -d "\"'" | sed -E 's/=([^ ]+)/="\1"/g')
  case $word in
    --reload) rm -r running; cp -r saved running ;;
    --get-zones|--get-services) ls $place/$noun's' ;;
    --new-*) mkdir $place/$noun's'/$item ;;
    --get-default-zone) cat default 2>/dev/null || echo public ;;
    --set-default-zone=*) test -d running/zones/$item && echo $item > default ;;
    --list-*|--get-*) cat $place/$noun 2>/dev/null || true ;;
    --query-*) grep -qsxF "$item" $place/$noun || exit 1 ;;
    --add-service=nope) echo 'Error: INVALID_SERVICE: nope' >&2; exit 101 ;;
    --add-*|--change-*) grep -qsxF "$item" $place/$noun || echo "$item" >> $place/$noun ;;
    --remove-*) grep -vxF "$item" $place/$noun > rest; mv rest $place/$noun ;;
    *) exit 2 ;;
  esac`;

const machine = useStandIns({}, { "firewall-cmd": FIREWALL_CMD });
const zone = {
  name: "web",
  default: true,
  masquerade: true,
  ports: ["80/tcp"],
  port_fwd: ["81:80:tcp"],
  rich_rules: ["rule family=ipv4 source address='10.0.0.0/8' accept"],
  prune_rich_rules: true,
};

it("makes a zone the default, and puts it in force", async () => {
  expect((await machine.converge("firewalld.present", zone)).changes).toMatchObject({
    web: { old: ["public"], new: "web" },
    default: { old: "public", new: "web" },
    port_fwd: { old: [], new: [{ "Source port": "81", "Destination port": "80", Protocol: "tcp" }] },
  });
  expect(await machine.call("firewalld.list_ports", ["web"], { permanent: false })).toEqual(["80/tcp"]);
});

it("prunes only when asked, and repairs the running firewall", async () => {
  await machine.call("firewalld.add_port", ["web", "23/tcp"]);
  await machine.call("firewalld.remove_port", ["web", "80/tcp", false]);
  expect((await machine.converge("firewalld.present", zone)).changes).toEqual({
    runtime: "reloaded from the saved configuration",
  });
  expect((await machine.converge("firewalld.present", { ...zone, prune_ports: true })).changes).toEqual({
    ports: { old: ["80/tcp", "23/tcp"], new: ["80/tcp"] },
  });
});

it("defines a service, and fails for one that firewalld lacks", async () => {
  await machine.converge("firewalld.service", { name: "app", ports: ["1/tcp", "2/tcp"] });
  await machine.converge("firewalld.service", { name: "app", ports: ["2/tcp"] });
  expect(await machine.call("firewalld.get_service_ports", ["app"])).toEqual(["2/tcp"]);
  expect(
    (await machine.state("firewalld.present", { name: "public", services: ["nope"] })).comment,
  ).toContain("INVALID_SERVICE");
});

it("fails while firewalld is stopped, except in test mode", async () => {
  await machine.shell("touch stopped");
  expect((await machine.state("firewalld.present", zone, true)).result).toBeNull();
  expect((await machine.state("firewalld.present", zone)).result).toBe(false);
});
